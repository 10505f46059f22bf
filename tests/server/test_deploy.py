"""What can be checked of deploy/ without a container engine or a cluster."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from tests.support.callers import Caller
from tests.support.server import Server
from tests.support.skips import program
from turnout.cli.serve import TOKENS_VARIABLE, serve
from turnout.server.worker import DRAIN_SECONDS

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
MANIFESTS = {
    manifest["kind"]: manifest
    for file in DEPLOY.glob("kubernetes/*.yaml")
    for manifest in yaml.safe_load_all(file.read_text())
}
POD = MANIFESTS["StatefulSet"]["spec"]["template"]["spec"]


@pytest.mark.parametrize("kind", sorted(MANIFESTS))
def test_each_manifest_fits_the_kubernetes_schema(kind):
    newest = kubernetes_validate.utils.latest_version()
    assert kubernetes_validate.validate(MANIFESTS[kind], newest, strict=True)


def test_the_config_map_serves_as_a_kubelet_mounts_it(tmp_path):
    folder = tmp_path / "orders"
    (folder / "..2026").mkdir(parents=True)
    (folder / "..data").symlink_to("..2026")
    for name, text in MANIFESTS["ConfigMap"]["data"].items():
        (folder / "..2026" / name).write_text(text)
        (folder / name).symlink_to(f"..data/{name}")
    with Server(tmp_path) as server, Caller(server) as caller:
        assert caller.decide({"amount": 900}, ruleset="orders", node="").node == "review"


def test_the_pod_runs_as_the_images_user_and_has_time_to_drain():
    assert f"USER {POD['securityContext']['runAsUser']}:" in DOCKERFILE
    assert POD["terminationGracePeriodSeconds"] > DRAIN_SECONDS


def test_every_variable_is_one_that_the_server_reads():
    text = "".join(file.read_text() for file in DEPLOY.rglob("*") if file.is_file())
    known = {option.envvar for option in serve.params} | {TOKENS_VARIABLE}
    assert set(re.findall(r"TURNOUT_[A-Z_]+", text)) <= known


def test_the_image_is_built_from_files_and_extras_that_exist():
    copied = {s for line in re.findall(r"COPY (?!--)(.*)", DOCKERFILE) for s in line.split()[:-1]}
    admitted = re.findall(r"!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text())
    assert copied == set(admitted)
    assert all((ROOT / name).exists() for name in copied)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = re.search(r"ARG EXTRAS=(.*)", DOCKERFILE)[1].split(",")
    assert set(extras) <= project["optional-dependencies"].keys()


def test_compose_accepts_its_file_and_its_health_check_passes(server):
    secrets = {"POSTGRES_PASSWORD": "password", "TURNOUT_TOKENS": "0123456789abcdef decide"}
    command = [program("docker-compose"), "--file", DEPLOY / "compose.yaml", "config"]
    resolved = subprocess.check_output([*command, "--format", "json"], env=os.environ | secrets)
    service = json.loads(resolved)["services"]["turnout"]
    assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
    check = service["healthcheck"]["test"][-1].replace("8080", str(server.http_port))
    subprocess.run([sys.executable, "-c", check], check=True)
