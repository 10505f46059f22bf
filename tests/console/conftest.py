import json
import shutil
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from msgspec import Raw
from playwright.sync_api import sync_playwright

from tests.console.site import MARKUP, MARKUP_RULES, fifty_nodes
from tests.support.server import Server
from tests.support.skips import program
from turnout.app import Service, Settings
from turnout.app.messages import DecideRequest, RecordStepRequest


def write(file, text):
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)


def walk(service, ruleset, run_id, state, label="", **request):
    """Decide from START until the run ends or stops."""
    node, labels = "START", {}
    while node not in ("END", ""):
        decision = service.decide(
            DecideRequest(
                ruleset=ruleset,
                node=node,
                state_json=json.dumps(state),
                labels=labels,
                run_id=run_id,
                **request,
            )
        )
        labels = {decision.classifier: label} if decision.text else {}
        if not labels:
            node = decision.branches[0].node if decision.branches else decision.node


def report_step(service, run_id, node, data, error=""):
    now, data = datetime.now(UTC), Raw(json.dumps(data).encode())
    times = {"started_at": now - timedelta(milliseconds=250), "finished_at": now}
    service.record_step(
        RecordStepRequest(run_id=run_id, node=node, input=data, output=data, error=error, **times)
    )


def record_runs(service):
    for number in range(60):
        order = {"status": "paid", "amount": 20 if number else 900}
        walk(service, "support", f"order-{number}", {"order": order})
    state = {"order": {"status": "paid", "amount": 300}, "message": "My money, please"}
    walk(service, "support", "refund", state | {"api_key": "sk-never-shown"}, "refund")
    report_step(service, "refund", "refund_agent", {"refunded": 300})
    walk(service, "support", "waiting", {"order": {"status": "paid"}})
    walk(service, "markup", MARKUP, {"text": MARKUP, MARKUP: [MARKUP]}, "yes", version="1")
    report_step(service, MARKUP, "read", {MARKUP: MARKUP}, error=MARKUP)
    walk(service, "fifty", "fifty", {"score": 60})
    walk(service, "parallel", "parallel", {})
    for _ in range(130):
        report_step(service, "long", "poll", {})
    service.decide(DecideRequest(ruleset="fifty", run_id="long", decision_id="last"))


@pytest.fixture(scope="package")
def server(tmp_path_factory, shipped_rules):
    folder = tmp_path_factory.mktemp("console")
    rules, store = folder / "rules", f"sqlite:///{folder}/traces.db"
    shutil.copytree(shipped_rules / "support", rules / "support")
    write(rules / "markup/1.yaml", MARKUP_RULES)
    write(rules / "markup/2.yaml", MARKUP_RULES.replace("= text", "= text + text"))
    write(rules / "fifty/1.yaml", fifty_nodes())
    write(
        rules / "parallel/1.yaml",
        "nodes: {START: END, left: join, right: join, join: END}\n"
        "rules: [{id: both, at: START, route: [left, right]}]",
    )
    with Service(Settings(rules=rules, store=store, watch=False)) as service:
        record_runs(service)
    write(rules / "support/release.yaml", "live: 1.0.0\ncanary: {version: 1.1.0, percent: 10}")
    write(
        rules / "support/2.0.0.yaml", "nodes: {START: END}\nrules: [{id: a, at: START, route: EDN}]"
    )
    with Server(rules, store=store) as server:
        yield server


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def tab(browser):
    """Opens a tab that fails the test on a dialog, a breach of the policy or an outside request."""

    @contextmanager
    def open_tab(base, **options):
        faults = []
        with browser.new_context(base_url=base, **options) as context:
            context.set_default_timeout(60_000)
            page = context.new_page()
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
            page.on("request", lambda sent: sent.url.startswith(base) or faults.append(sent.url))
            yield page
        assert not faults

    return open_tab


@pytest.fixture
def page(tab, server):
    with tab(server.url) as page:
        yield page
