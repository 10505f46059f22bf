import shutil

import pytest

from tests.support.service import BROKEN, capped
from turnout.app.messages import CheckRuleSetRequest, DescribeRuleSetRequest
from turnout.language import digest_of


def test_a_description_has_the_graph_the_inputs_and_a_rule_builders_data(
    folder, serve, shipped_rules
):
    shutil.copytree(shipped_rules / "support", folder.root / "support")
    described = serve().describe_rule_set(
        DescribeRuleSetRequest(ruleset="support", version="1.1.0")
    )
    parts = described.description
    assert described.version == "1.1.0"
    assert ("intake", "human_review") in {
        (each["source"], each["target"]) for each in parts["edges"]
    }
    assert [each["name"] for each in parts["inputs"]] == ["order.status", "order.amount", "message"]
    assert parts["rule_data"].keys() == {"variables", "actions", "variable_type_operators"}


@pytest.mark.parametrize(
    ("source", "ok", "codes"),
    [
        (capped(1), True, []),
        (capped(1, "facts: {idle: false}"), True, ["unused-fact"]),
        (BROKEN, False, ["unknown-node"]),
        (capped(1, "tests: [{name: t, expect: {node: review}}]"), False, ["test-failed"]),
        ("", False, ["empty-file"]),
    ],
)
def test_a_check_says_whether_a_file_would_go_live_and_keeps_nothing(serve, source, ok, codes):
    service = serve()
    verdict = service.check_rule_set(CheckRuleSetRequest(source=source, ruleset="pay"))
    assert (verdict.ok, [each.code for each in verdict.findings]) == (ok, codes)
    assert verdict.digest == digest_of(source.encode())
    assert service.store.archived("pay", verdict.digest) is None
