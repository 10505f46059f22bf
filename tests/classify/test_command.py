import json

import pytest
from click.testing import CliRunner

from tests.support.llm import INPUT_TOKENS, OUTPUT_TOKENS
from turnout.classify.samples import Sample, read_samples, read_texts
from turnout.cli.main import main
from turnout.errors import InvalidRequest

LABELS = ["refund", "complaint", "question"]


@pytest.fixture
def run(llm, shipped_rules):
    """`turnout classify support ...`, with an LLM that answers each text's first word."""
    llm.answer(lambda text: text.split()[0])
    env = {"TURNOUT_LLM_MODEL": "small", "TURNOUT_LLM_URL": llm.url}
    start = ["classify", "--rules", str(shipped_rules), "support"]
    return lambda *more, stdin=None: CliRunner().invoke(main, [*start, *more], stdin, env)


def test_one_text_gives_one_line(run):
    done = run("intent", "refund please")
    assert (done.exit_code, done.output.split()) == (0, ["refund", "`refund", "please`"])


def test_a_file_of_texts_gives_a_json_line_each_in_order(run):
    texts = [f"{LABELS[n % 3]} {n}" for n in range(40)]
    done = run("intent", "--texts", "-", "--json", stdin="\n".join(texts))
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["text"], line["label"]) for line in lines] == [(t, t.split()[0]) for t in texts]


def test_a_failure_exits_with_1_and_being_unsure_does_not(run, llm):
    assert run("intent", "none_of_these").exit_code == 0
    llm.fail(404)
    done = run("intent", "refund", "--json")
    assert (done.exit_code, json.loads(done.stdout)["status"]) == (1, "provider_error")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["intent"], "give one of"),
        (["intent", "Hello", "--texts", "-"], "give one of"),
        (["intent", ""], "is empty"),
        (["intent", "--texts", "-"], "holds no text"),
        (["intnet", "Hello"], "did you mean `intent`?"),
        (["intent", "Hello", "--llm-url", "localhost:11434"], "--llm-url: URL scheme"),
        (["intent", "Hello", "--llm-timeout", "0"], "--llm-timeout: "),
    ],
)
def test_misuse_exits_with_2_and_names_the_cause(run, llm, arguments, message):
    done = run(*arguments)
    assert (done.exit_code, llm.requests) == (2, [])
    assert message in done.stderr


SAMPLES = """text,label
refund a,refund
question b,refund
question c,refund
complaint d,
none_of_these e,question
none_of_these f,
banana g,
question h,question
"""


def test_an_evaluation_counts_abstentions_and_failures_as_errors(run):
    done = run("intent", "--eval", "-", "--json", stdin=SAMPLES)
    assert done.exit_code == 1
    assert json.loads(done.stdout) == {
        "total": 8,
        "correct": 3,
        "accuracy": 3 / 8,
        "precision": 2 / 5,
        "abstentions": 2,
        "failures": {"invalid_label": 1},
        "confusions": [
            {"expected": "refund", "got": "question", "count": 2},
            {"expected": "", "got": "complaint", "count": 1},
        ],
        "models": {"small": 8},
        "input_tokens": 8 * INPUT_TOKENS,
        "output_tokens": 8 * OUTPUT_TOKENS,
    }


def test_an_evaluation_is_readable(run):
    printed = run("intent", "--eval", "-", stdin=SAMPLES).stdout
    assert "accuracy     37.5%  (3 of 8 texts)" in printed
    assert "2  refund -> question" in printed


@pytest.mark.parametrize(
    "source",
    [
        'text,label\n"Café, now",refund\n',
        '\ufefftext,label\r\n"Café, now",refund\r\n\r\n,\r\n',
        'text,label\r"Café, now",refund',
        "Label;id;Text\nrefund;1;Café, now\n",
        "text\tlabel\nCafé, now\trefund\t\n",
        'Tickets of March\n\n"text", "label"\n"Café, now", "refund" \n',
    ],
)
def test_samples_are_read_as_people_save_them(source):
    assert read_samples(source.encode(), "a.csv", LABELS) == [Sample("Café, now", "refund")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "a.csv: no header"),
        (b"text,category\na,refund", "its first line is `text,category`"),
        (b"text,label\n\n", "no rows"),
        (b'text,label\n"a\nb",refund\nc,refnud', "a.csv:4: unknown label `refnud`; did you mean"),
        (b"text,label\nHello, you,refund", "a.csv:2: the header has 2 columns and this row has 3"),
        (b'text,label\n"a,refund\nb,refund', "a.csv:2: the header has 2 columns"),
        (b"text,label\n,refund", "a.csv:2: the text to classify is empty"),
        pytest.param(b"text,label\n" + b"a" * 200_000, "a.csv:2: field larger", id="long"),
        ("text,label\nCafé,refund".encode("cp1252"), "save it as UTF-8"),
        ("text,label\na,refund".encode("utf-16-le"), "save it as UTF-8"),
    ],
)
def test_a_bad_file_of_samples_is_refused_with_its_line(source, message):
    with pytest.raises(InvalidRequest, match=message):
        read_samples(source, "a.csv", LABELS)


def test_texts_end_at_line_ends_only():
    source = "\ufeffone\r\n\r\n two\u2028halves \nthree".encode()
    assert read_texts(source, "a.txt") == ["one", "two\u2028halves", "three"]
