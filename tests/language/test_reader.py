import json
import pickle

import pytest

from tests.language.helpers import NODES, assert_refused, error, errors, load, with_rule
from turnout import limits
from turnout.language import RuleError, digest_of, read, render

EMPTY = NODES + "rules: []\n"


def param(text):
    return load(f"{EMPTY}params:\n  p: {text}\n").params["p"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[NO, on, off, y, Yes]", ["NO", "on", "off", "y", "Yes"]),
        ("[true, false, True, FALSE, 'true']", [True, False, True, False, "true"]),
        ("[null, ~, 'null']", [None, None, "null"]),
        ("[1, -2, +3, 1.5, .5, 1e3]", [1, -2, 3, 1.5, 0.5, 1000.0]),
        ("[007, 0x1F, 1_000, 1:30, 1.2.3]", ["007", "0x1F", "1_000", "1:30", "1.2.3"]),
        ("[2030-01-01, ٣, =]", ["2030-01-01", "٣", "="]),
        ("9007199254740993", 9007199254740993),
        ("{1.10: a, true: b, null: c}", {"1.10": "a", "true": "b", "null": "c"}),
    ],
)
def test_a_scalar_is_what_it_looks_like(text, value):
    assert repr(param(text)) == repr(value)


def test_a_number_where_text_is_expected_keeps_its_spelling():
    text = "nodes: {START: 404, 404: END}\nrules: [{id: 1.10, at: 404, route: END}]"
    [rule] = load(text).rules
    assert (rule.id, rule.at) == ("1.10", ("404",))


def test_options_that_older_yaml_reads_as_booleans_are_strings():
    ruleset = load(EMPTY + "inputs:\n  country: {type: string, options: [NO, on]}")
    assert ruleset.inputs["country"].options == ("NO", "on")


def test_anchors_and_merges_share_values():
    text = """
      base: &base {x: 1, y: &two 2}
      more: {<<: [*base, {x: 0, w: 4}], y: 3, z: *two}
    """
    assert param(text)["more"] == {"x": 1, "y": 3, "z": 2, "w": 4}


@pytest.mark.parametrize(
    ("marked", "code", "fragment"),
    [
        (with_rule("at: a\nroute: b\nwhen: x\n→when: y", ""), "duplicate-key", "6 and on line 7"),
        (with_rule("at: a\nroute: b\nwhen: →! approved", ""), "yaml-tag", "`not`"),
        (with_rule("at: a\nroute: b\nwhen: →!approved", ""), "yaml-tag", "`!approved`"),
        (with_rule("at: a\noutput: {msg: Sorry, →denied}", ""), "missing-value", "quotes"),
        (with_rule("at: a\nroute: b\n→when:", ""), "missing-value", "`when` has no value"),
        (with_rule('at: a\nroute: b\nwhen: "x" →in y', ""), "syntax", "single quotes"),
        (with_rule("at: a\nroute: b\nwhen: \"matches(q, r'→\\d')\"", ""), "syntax", "backslash"),
        (EMPTY + "params:\n→\tp: 1", "syntax", "spaces, not tabs"),
        (EMPTY + "params: {p: →!!python/object:os.system {}}", "yaml-tag", "tag"),
        (EMPTY + "params: {p: →*nowhere}", "syntax", "no anchor"),
        (EMPTY + "params: &p {p: →*p}", "syntax", "no anchor"),
        (EMPTY + "params: {<<: →1}", "syntax", "mappings only"),
        (EMPTY + "params: {→[1]: 2}", "syntax", "a key must be text"),
        (EMPTY + "params: {p: →.inf}", "bad-number", "`.inf`"),
        (EMPTY + "params: {p: →1e999}", "bad-number", "too large"),
        (EMPTY + "params: {p: →" + "9" * 100_000 + "}", "bad-number", "too large"),
        (EMPTY + "params: {é: 'é→\x01'}", "encoding", "control character"),
        (EMPTY + "---\n→" + EMPTY, "syntax", "second YAML document"),
        ("→```yaml\n" + EMPTY + "```", "syntax", "Markdown fence"),
        ("description:\xa0x\nnodes→: {}", "syntax", "line 1 has a no-break space"),
        ("→", "empty-file", "empty"),
        ("→# nothing yet\n", "empty-file", "empty"),
        ("→just words", "wrong-type", "`nodes` and `rules`"),
    ],
    ids=lambda value: value[-30:],
)
def test_yaml_that_would_not_mean_what_it_says_is_refused(marked, code, fragment):
    assert_refused(marked, code, fragment)


def test_an_alias_bomb_is_refused():
    levels = (f"  l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]" for n in range(30))
    assert error(EMPTY + "params:\n  l0: &l0 lol\n" + "\n".join(levels)).code == "too-large"


@pytest.mark.parametrize(
    "text",
    [
        "[" * 200_000,
        "[" * 200_000 + "]" * 200_000,
        "[" * 65 + "]" * 65,
        "- " * 100_000 + "x",
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100)),
    ],
    ids=["unclosed", "json", "just past", "block", "aliases"],
)
def test_deep_nesting_is_refused(text):
    assert error(text).code == "too-deep"


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    (tmp_path / "1.yaml").write_bytes(b"#" * (limits.RULE_FILE_BYTES + 1))
    with pytest.raises(RuleError, match="16 MiB"):
        read(tmp_path / "1.yaml")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named_as_the_cause(encoding):
    found = error((EMPTY + "description: café").encode(encoding))
    assert (found.code, found.hint) == ("encoding", "save it as UTF-8")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: f"---\n{text}---\n",
        lambda text: text.replace("\n", "  \n") + "\n\n",
    ],
    ids=["bom", "crlf", "cr", "markers", "trailing space"],
)
def test_how_a_file_was_saved_does_not_change_it(saved):
    text = with_rule('at: a\nroute: b\nwhen: >\n  städt == "Zürich 🚂"\n  and µ > 1', "")
    assert render(load(saved(text)).rules[0].condition) == 'städt == "Zürich 🚂" and µ > 1'


def test_columns_count_characters_whatever_came_before():
    marked = "\ufeffdescription: é🚂\r\n" + with_rule("at: a\nroute: →c", "")
    assert_refused(marked, "unknown-node")
    assert_refused(EMPTY + "params: {é🚂: 1, →é🚂: 2}", "duplicate-key")


@pytest.mark.parametrize("file", ["1.json", "1.yaml"])
@pytest.mark.parametrize("style", [{}, {"indent": "\t"}, {"ensure_ascii": False}])
def test_json_loads_as_programs_write_it(style, file):
    params = {"e": "🚂/\u2028\x7f\x85", "big": 2**80, "k" * 2000: [1.5e-7, None, True, "[", ""]}
    text = json.dumps({"nodes": {"START": "END"}, "rules": [], "params": params}, **style)
    assert load("\ufeff\t" + text, file).params == params


@pytest.mark.parametrize(
    ("marked", "code"),
    [
        ('{"nodes": {"START": "END"},\n "rules": [] →"x": 1}', "syntax"),
        ('{"nodes": {"START": "END"}, "rules": [],\n →"rules": []}', "duplicate-key"),
        ('{"nodes": {"START": →"EMD"}, "rules": []}', "unknown-node"),
        ('{"params": {"p": →NaN}}', "bad-number"),
        ('{"params": {"p": →' + "9" * 5000 + "}}", "bad-number"),
        ('{"params": {"p": →"\\ud83d"}}', "encoding"),
    ],
    ids=lambda value: value[-30:],
)
def test_errors_in_json_have_their_place(marked, code):
    assert_refused(marked, code, file="1.json")


def test_an_error_shows_its_line_and_the_nearest_name():
    text = "nodes: {START: END, human_review: END}\nrules:\n"
    text += "  - id: over-cap\n    at: START\n    route: human_reveiw\n"
    assert str(error(text, "rules/support/1.1.0.yaml")).splitlines() == [
        "rules/support/1.1.0.yaml:5:12: unknown-node: "
        "rule `over-cap` routes to `human_reveiw`, which is not a node",
        "    5 |     route: human_reveiw",
        "      |            ^^^^^^^^^^^^",
        "  hint: did you mean `human_review`?",
    ]


def test_an_error_in_a_very_long_line_shows_the_part_around_it():
    text = json.dumps({"description": "x" * 10_000, "rules": [], "nodes": {"START": "EMD"}})
    line, carets = error(text).excerpt.splitlines()
    assert len(line) < 140
    assert line[carets.index("^") :].startswith('"EMD"')


def test_control_characters_never_reach_the_terminal():
    shown = str(error('nodes: {START: "\\e[2J\\nx"}\nrules: []'))
    assert r"`\x1b[2J\nx`" in shown
    assert "\x1b" not in shown


def test_every_pass_reports_at_once_in_file_order():
    text = """\
inputs: {amount: number, tier: strng}
facts: {a: false}
nodes: {START: nowhere}
rules:
  - {id: loop, when: facts.a, set: {a: true}}
  - {id: shape, at: START, rout: END}
  - {id: types, at: START, route: END, when: amount == "1" or amuont > 2 or tier == "x"}
  - {id: types, at: START, route: END, route: END}
tests:
  - {name: t, expect: {rule: shape, node: x}}
"""
    assert [(each.line, each.code) for each in errors(text)] == [
        (1, "bad-value"),
        (3, "unknown-node"),
        (5, "fact-cycle"),
        (6, "unknown-key"),
        (7, "type-mismatch"),
        (7, "unknown-input"),
        (8, "duplicate-id"),
        (8, "duplicate-key"),
        (10, "unknown-node"),
    ]


def test_a_flood_of_errors_is_cut_short():
    found = errors(NODES + "rules:\n" + "  - {at: START, route: nowhere}\n" * 5000)
    assert [each.code for each in found] == ["unknown-node"] * 100 + ["too-many-errors"]


def test_an_error_survives_the_trip_to_another_process():
    raised = RuleError(errors("nodes: {}\nrules: []"))
    assert pickle.loads(pickle.dumps(raised)).diagnostics == raised.diagnostics


def test_the_folder_and_the_stem_name_a_file(tmp_path, monkeypatch):
    (tmp_path / "support").mkdir()
    (tmp_path / "support" / "1.10.yml").write_text(EMPTY)
    monkeypatch.chdir(tmp_path / "support")
    ruleset = read("1.10.yml")
    assert (ruleset.name, ruleset.version) == ("support", "1.10")
    assert ruleset.digest == digest_of(EMPTY.encode()) != digest_of(EMPTY.encode() + b"\n")
