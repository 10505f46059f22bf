import json

import jsonschema
import pytest
from business_rules import export_rule_data
from business_rules.actions import BaseActions, rule_action
from business_rules.variables import BaseVariables, numeric_rule_variable, string_rule_variable
from click.testing import CliRunner

from tests.language.helpers import NODES, load, plain, with_condition
from turnout.cli.main import main
from turnout.language import Edge, describe, edges, lint, rule_files
from turnout.language.reader import read_document

CLEAN = "nodes: {START: END}\nrules: []\n"
FORKS = """\
facts: {angry: false}
classifiers: {mood: {text: message, labels: [angry, calm], fallback: human}}
nodes: {START: END, human: END, left: join, right: join, join: END}
rules:
  - {id: sense, when: mood == "angry", set: {angry: true}}
  - {id: escalate, at: START, when: facts.angry, route: human}
  - {id: split, at: START, when: big, route: [left, right]}
  - {id: again, at: join, when: n < 1, route: left}
  - {id: once-more, at: join, when: n < 2, route: left}
"""


def turnout(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def warnings(text):
    return [(each.code, each.message.split("`")[1]) for each in lint(load(text))]


def test_edges_hold_every_way_with_its_rules():
    assert [edge for edge in edges(load(FORKS)) if edge.source in ("START", "join")] == [
        Edge("START", "human", "rule", ("escalate",), "mood"),
        Edge("START", "left", "fan_out", ("split",)),
        Edge("START", "right", "fan_out", ("split",)),
        Edge("START", "human", "fallback", (), "mood"),
        Edge("START", "END", "default"),
        Edge("join", "left", "rule", ("again", "once-more")),
        Edge("join", "END", "default"),
    ]


def test_lint_finds_nodes_that_no_run_reaches_or_leaves():
    text = "nodes: {START: END, lost: END, a: b, b: a}\nrules: [{at: START, when: x, route: a}]"
    assert warnings(text) == [
        ("unreachable-node", "lost"),
        ("no-way-to-end", "a"),
        ("no-way-to-end", "b"),
    ]


def test_lint_finds_what_is_declared_and_never_used():
    when = "any(x.qty > params.limits.free for x in order.items) and matches(name, params.digits)"
    found = warnings(with_condition(f"{when} and meta.a == 1 and facts.risky"))
    inputs = "amount vip created tier tags order.items[].sku order.items[].ships anything"
    assert found == [
        *(("unused-input", name) for name in inputs.split()),
        *(("unused-param", name) for name in ("cap", "words", "launch")),
        ("constant-fact", "risky"),
        ("unused-fact", "seen"),
        ("unused-fact", "reason"),
        ("unused-classifier", "intent"),
        ("unused-action", "notify"),
        ("unreachable-node", "b"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        FORKS,
        CLEAN + "inputs: {email: {type: string, sensitive: true}}",
        CLEAN + "inputs: {kept: string}\nrecord: inputs",
        CLEAN.replace("[]", "[{at: START, output: {x: = a}}]") + "inputs: {a.b: any}",
    ],
)
def test_lint_is_quiet_about_what_has_a_purpose(text):
    assert warnings(text) == []


def test_lint_finds_a_name_that_lacks_its_equals_sign():
    leaf = "{name: a.b, operator: equal_to, value: params.p}"
    rule = f"{{at: START, conditions: {leaf}, output: {{x: a.b}}}}"
    found = lint(load(CLEAN.replace("[]", f"[{rule}]") + "params: {p: text}"))
    assert [each.hint for each in found if each.code == "name-as-text"] == [
        "to read its value, write `= a.b`",
        "to read its value, write `= params.p`",
    ]


def test_describe_gives_the_graph_and_the_inputs_as_json():
    described = describe(load(FORKS))
    assert json.loads(json.dumps(described)) == described
    assert described["nodes"][0] == {"name": "START", "default": "END", "next": None}
    assert described["edges"][1]["kind"] == "fan_out"
    assert {each["name"]: each["type"] for each in described["inputs"]} == {
        "big": "any",
        "n": "number",
        "message": "string",
    }
    variables = {each["name"]: each for each in described["rule_data"]["variables"]}
    assert variables["mood"]["options"] == ["angry", "calm"]
    assert variables["facts.angry"]["field_type"] == "boolean"


def test_rule_data_is_what_the_library_exports_for_the_same_rules():
    class Variables(BaseVariables):
        @numeric_rule_variable
        def days_left(self): ...

        @string_rule_variable
        def month(self): ...

    class Actions(BaseActions):
        @rule_action(params={"sale_percent": "numeric"})
        def put_on_sale(self, sale_percent): ...

    text = plain(
        {"name": "days_left", "operator": "less_than", "value": 5},
        {"name": "month", "operator": "equal_to", "value": "May"},
        actions=[{"name": "put_on_sale", "params": {"sale_percent": 0.25}}],
    )
    assert describe(load(text))["rule_data"] == export_rule_data(Variables, Actions)


def test_a_folder_gives_its_rule_files_and_no_litter(tmp_path):
    wanted = ["a/1.json", "a/2.yaml", "b/c/3.yml"]
    litter = [
        "a/.2.yaml.swp",
        "a/2.yaml~",
        "a/#2.yaml#",
        "a/release.yaml",
        "a/..data/2.yaml",
        "x.md",
    ]
    write(tmp_path, dict.fromkeys(wanted + litter, ""))
    (tmp_path / "a" / ".#2.yaml").symlink_to("nowhere")
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert rule_files([tmp_path, tmp_path / "a/1.json"]) == [tmp_path / name for name in wanted]


def test_check_is_quiet_about_the_shipped_rules(shipped_rules):
    result = turnout("check", "--strict", shipped_rules)
    assert (result.exit_code, result.output) == (0, "")


def test_check_reports_every_file_and_the_release(tmp_path):
    files = {"a/1.yaml": "nodes: {}", "b/1.yaml": CLEAN, "b/release.yaml": "live: 1.10"}
    result = turnout("check", write(tmp_path, files), "--json")
    report = json.loads(result.output)
    assert (result.exit_code, report["ok"], len(report["files"])) == (1, False, 2)
    assert [each["code"] for each in report["diagnostics"]] == ["missing-key", "unknown-version"]
    assert "version `1.10`" in turnout("check", tmp_path / "b/release.yaml").output


def test_a_warning_fails_check_only_when_strict(tmp_path):
    file = write(tmp_path, {"1.yaml": NODES + "rules: []"}) / "1.yaml"
    result = turnout("check", file)
    assert result.exit_code == 0
    assert "1.yaml:1:21: warning: unreachable-node" in result.output
    assert turnout("check", "--strict", file).exit_code == 1


@pytest.mark.parametrize(("name", "reason"), [("gone.yaml", "not exist"), (".", "no rule files")])
def test_checking_nothing_is_misuse(tmp_path, name, reason):
    result = turnout("check", tmp_path / name)
    assert result.exit_code == 2
    assert reason in result.output


def test_the_schema_accepts_the_shipped_rules_and_refuses_a_typo(shipped_rules):
    schema = json.loads(turnout("schema").output)
    jsonschema.Draft202012Validator.check_schema(schema)
    editor = jsonschema.Draft202012Validator(schema)
    for file in rule_files([shipped_rules]):
        editor.validate(read_document(file.read_bytes(), str(file)).value)
    assert not editor.is_valid({"nodes": {"START": "END"}, "rules": [{"wehn": "x"}]})


def test_graph_draws_each_kind_of_edge(tmp_path):
    file = write(tmp_path, {"1.yaml": FORKS}) / "1.yaml"
    mermaid = turnout("graph", file).output
    for line in ('n0 ==>|"split"| n2', 'n0 -.->|"mood failed"| n1', "n0 --> n5", 'n5(["END"])'):
        assert f"  {line}\n" in mermaid
    dot = turnout("graph", file, "--format", "dot").output
    assert '"join" -> "left" [label="again, once-more", style=solid];' in dot
    assert len(json.loads(turnout("graph", file, "--json").output)["edges"]) == 10


def test_a_name_stays_text_in_a_drawing(tmp_path):
    file = write(tmp_path, {"1.yaml": "nodes: {START: &n 'a\"]<b>\\', *n : END}\nrules: []"})
    assert 'n1["a#34;#93;#60;b#62;#92;"]' in turnout("graph", file / "1.yaml").output
    assert r'-> "a\"]<b>\\" [' in turnout("graph", file / "1.yaml", "--format", "dot").output


def test_lint_finds_a_rule_that_a_fan_out_skips():
    text = """
nodes: {START: END, web: END, news: END, alert: END}
rules:
  - {id: spread, at: START, route: [web, news]}
  - {id: skipped, at: news, when: bad, route: alert}
  - {id: heard, at: [web, news], when: worse, route: alert}
"""
    assert warnings(text) == [("skipped-in-fan-out", "skipped")]
