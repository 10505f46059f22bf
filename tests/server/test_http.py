import json
import subprocess
import sys

import jsonschema
import openapi_spec_validator
import pytest

from tests.support.callers import BIG_ORDER, body

IDS = {"decision_id": "", "run_id": ""}


def test_a_decision_is_the_command_lines_json(caller, shared_rules):
    command = [sys.executable, "-m", "turnout", "decide", "support", "--rules", shared_rules]
    printed = subprocess.check_output(
        [*command, "--node", "intake", "--state", json.dumps(BIG_ORDER), "--json"]
    )
    assert caller.post("decide", **body()).json() | IDS == json.loads(printed) | IDS


def test_big_integers_stay_exact(caller):
    answer = caller.post("decide", ruleset="echo", state={"value": 2**70 + 1})
    assert answer.json()["output"]["value"] == 2**70 + 1


@pytest.mark.parametrize(
    ("content", "status", "code", "saying"),
    [
        ("{", 400, "invalid_request", "truncated"),
        ("", 400, "invalid_request", "`ruleset`"),
        (json.dumps(body(lables={})), 400, "invalid_request", "`lables`"),
        (json.dumps(body(node="intkae")), 400, "invalid_request", "intkae"),
        (json.dumps(body([1])), 400, "invalid_request", "object"),
        (json.dumps(body(ruleset="nothing")), 404, "not_found", "nothing"),
    ],
)
def test_an_error_is_json_with_a_fitting_status(caller, content, status, code, saying):
    response = caller.http.post("/v1/decide", content=content)
    error = response.json()["error"]
    assert (response.status_code, error["code"]) == (status, code)
    assert saying in error["message"]


def test_a_body_saved_by_a_windows_editor_is_read(caller):
    content = json.dumps(body(), indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    assert caller.http.post("/v1/decide", content=content).json()["node"] == "human_review"


def test_a_wrong_path_or_method_is_a_json_error_too(caller):
    assert caller.post("decision").json()["error"]["code"] == "not_found"
    response = caller.http.get("/v1/decide")
    assert (response.status_code, response.headers["allow"]) == (405, "POST")
    assert response.json()["error"]["code"] == "invalid_request"


def test_a_bad_item_of_a_batch_fails_alone(caller):
    requests = [body(), body(path="intake"), 7, body(ruleset="nothing"), body(node="")]
    responses = caller.post("decide-batch", requests=requests).json()["responses"]
    assert [each.get("node") or each["error"]["code"] for each in responses] == [
        "human_review",
        "invalid_request",
        "invalid_request",
        "not_found",
        "intake",
    ]


def test_a_replay_that_cannot_start_has_an_error_status(caller):
    assert caller.post("replay", ruleset="support", against="9.9").status_code == 404
    assert caller.post("replay", ruleset="support", source="nodes: 1").status_code == 400


def test_every_call_answers_as_the_openapi_document_says(caller, llm):
    document = caller.http.get("/openapi.json").json()
    openapi_spec_validator.validate(document)
    examples = {
        "decide": body(run_id="openapi"),
        "decide-batch": {"requests": [body(), body(ruleset="nothing")]},
        "classify": {"ruleset": "support", "classifier": "intent", "text": "Refund me"},
        "record-step": {"run_id": "openapi", "node": "human_review", "output": {"ok": True}},
        "get-run": {"run_id": "openapi", "explain": True},
        "list-runs": {"ruleset": "support"},
        "replay": {"ruleset": "support", "against": "1.1.0"},
        "list-rule-sets": {},
        "describe-rule-set": {"ruleset": "support"},
        "check-rule-set": {"source": "nodes: {START: END}\nrules: []"},
    }
    assert list(document["paths"]) == [f"/v1/{call}" for call in examples]

    def check(value, described, media_type):
        schema = described["content"][media_type]["schema"]
        jsonschema.validate(value, schema | {"components": document["components"]})

    for call, example in examples.items():
        operation = document["paths"][f"/v1/{call}"]["post"]
        check(example, operation["requestBody"], "application/json")
        response = caller.post(call, **example)
        assert response.status_code == 200, response.text
        for line in response.text.splitlines():
            check(json.loads(line), operation["responses"]["200"], response.headers["content-type"])
