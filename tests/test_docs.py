"""Every example in the README and the docs runs, page by page, in a scratch folder.

A block with `title="FILE"` writes that file. `python` blocks share one interpreter. In a `console`
block each `$ ` line runs in bash and must print the lines after it, where `...` stands for
anything; a line that ends in `&` stays running. `sh` and `text` blocks are only shown.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from tests.support.ports import free_port
from tests.support.server import eventually
from tests.support.skips import program

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# Runs each block that it is sent, in one namespace, and answers when the block is done.
INTERPRETER = """
import json, os, sys
reply, space = os.fdopen(os.dup(1), "w"), {"__name__": "__main__"}
os.dup2(2, 1)
for line in sys.stdin:
    exec(json.loads(line), space)
    print("done", file=reply, flush=True)
"""

every_page = pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])


class Reader:
    """Follows one page as its reader would."""

    def __init__(self, folder, cleanup):
        self.folder, self.cleanup, self.python = folder, cleanup, None
        self.ports = {usual: str(free_port()) for usual in ("50051", "8080")}
        self.env = {
            **os.environ,
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "COLUMNS": "200",
            "TURNOUT_PORT": self.ports["50051"],
            "TURNOUT_HTTP_PORT": self.ports["8080"],
            "TURNOUT_ADDRESS": f"127.0.0.1:{self.ports['50051']}",
        }

    def follow(self, language, title, text):
        text = re.sub(r"\b(50051|8080)\b", lambda port: self.ports[port[0]], text)
        if title:
            (self.folder / title).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / title).write_text(text, "utf-8")
        elif language == "yaml":
            assert yaml.safe_load(text)
        elif language == "python":
            self.run_python(text)
        elif language == "console":
            for command, expected in COMMAND.findall(text):
                self.run_command(command, expected)

    def start(self, *arguments, **pipes):
        process = subprocess.Popen(
            arguments, cwd=self.folder, env=self.env, text=True, start_new_session=True, **pipes
        )
        self.cleanup.enter_context(process)
        self.cleanup.callback(
            lambda: process.poll() is None and os.killpg(process.pid, signal.SIGTERM)
        )
        return process

    def run_python(self, text):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.python = self.python or self.start(sys.executable, "-c", INTERPRETER, **pipes)
        print(json.dumps(text), file=self.python.stdin, flush=True)
        assert self.python.stdout.readline() == "done\n", text

    def run_command(self, command, expected):
        if command.endswith("&"):
            self.start("bash", "-c", command.removesuffix("&"))
            eventually(self.is_serving)
            return
        for tool in {"grpcurl", "curl"}.intersection(command.split()):
            program(tool)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = self.start("bash", "-c", command, **pipes)
        output, _ = process.communicate()
        status = re.search(r"# exit (\d)$", command)
        assert process.returncode == (int(status[1]) if status else 0), f"{command}\n{output}"
        pieces = (r"\s+".join(map(re.escape, piece.split())) for piece in expected.split("..."))
        assert re.search(".*".join(pieces), output, re.DOTALL), f"{command}\n{output}"

    def is_serving(self):
        try:
            return httpx.get(f"http://127.0.0.1:{self.ports['8080']}/healthz").is_success
        except httpx.TransportError:
            return False


@every_page
def test_the_examples_do_what_the_page_says(page, tmp_path):
    shutil.copytree(ROOT / "rules", tmp_path / "rules")
    with ExitStack() as cleanup:
        reader = Reader(tmp_path, cleanup)
        for block in BLOCK.findall(page.read_text("utf-8")):
            reader.follow(*block)


@every_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
