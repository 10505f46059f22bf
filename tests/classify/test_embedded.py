"""The real encoder."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.classify.helpers import INTENT, LABELS, classifier, in_background
from turnout.classify import Status, head
from turnout.classify.encoder import Encoder
from turnout.classify.judge import Judge
from turnout.errors import SetupError

SMALL = yaml.safe_load(
    (Path(__file__).parents[2] / "benchmarks/classifier_domains.yaml").read_text()
)
FILLER = " ".join(f"On day {day} we went hiking in the hills and saw a deer." for day in range(40))


@pytest.fixture(scope="module")
def encoder(model_files):
    return Encoder(model_files)


def label_of(judge, text):
    verdict = judge.verdict(text)
    return "" if verdict.doubt else verdict.label


@pytest.mark.parametrize(
    ("given", "least_right"),
    [(["description", "examples"], 0.85), (["description"], 0.6), ([], 0.5)],
)
def test_small_classifiers_answer_rightly_or_abstain(encoder, given, least_right):
    on_topic, off_topic = [], []
    for labels in SMALL["domains"].values():
        definition = classifier({name: {k: v[k] for k in given} for name, v in labels.items()})
        judge = Judge(encoder, definition.labels)
        on_topic += [(name, label_of(judge, t)) for name, v in labels.items() for t in v["texts"]]
        off_topic += [label_of(judge, text) for text in SMALL["off_topic"]]
    assert sum(got == wanted for wanted, got in on_topic) >= least_right * len(on_topic)
    assert sum(got not in (wanted, "") for wanted, got in on_topic) <= 2
    assert off_topic.count("") >= 0.92 * len(off_topic)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        pytest.param(f"{FILLER} Please give me my money back.", "refund", id="at the end"),
        pytest.param(f"Please give me my money back. {FILLER}", "refund", id="at the start"),
        pytest.param(FILLER, "", id="nowhere"),
        pytest.param("Do you ship to Peru? " * 60 + "I want my money back.", "", id="two requests"),
    ],
)
def test_a_long_text_is_read_to_its_end(encoder, text, label):
    assert label_of(Judge(encoder, INTENT.labels), text) == label


def test_a_sentence_longer_than_the_model_reads_gets_a_vector_for_every_token(encoder):
    assert len(encoder.encode(encoder.tokenize("word " * 1000))) == 1000


@pytest.mark.parametrize("text", ["\0", "\u200b", "🙂🙂", "[SEP]"])
def test_text_without_words_gets_no_label(encoder, text):
    assert label_of(Judge(encoder, INTENT.labels), text) == ""


def test_labels_with_the_same_examples_are_not_guessed_between(encoder):
    twins = classifier(dict.fromkeys(("money_back", "money-back"), LABELS["refund"]))
    assert label_of(Judge(encoder, twins.labels), "I want my money back") == ""


def test_a_label_name_is_read_as_words(encoder):
    judge = Judge(encoder, classifier({"resetPassword": {}, "track_parcel": {}}).labels)
    assert label_of(judge, "I forgot my password") == "resetPassword"
    assert label_of(judge, "Where is my package?") == "track_parcel"


def test_examples_past_the_anchors_still_teach(encoder, monkeypatch):
    monkeypatch.setattr(head, "MOST_ANCHORS", 9)
    judge = Judge(encoder, INTENT.labels)
    for name, label in LABELS.items():
        assert judge.verdict(label["examples"][-1]).label == name


async def test_an_answer_depends_on_nothing_but_its_text(start, model_files):
    texts = ["Refund me", "The lamp is broken", "Do you deliver to Norway?"]
    together = start()
    answers = await asyncio.gather(*(in_background(together, text) for text in texts))
    assert [answer.label for answer in answers] == ["refund", "complaint", "question"]
    alone = await start().classify(INTENT, texts[1])
    assert alone.confidence == answers[1].confidence > 0.5


async def test_text_past_the_models_limit_is_unsure_and_says_why(start, model_files):
    answer = await start().classify(INTENT, "refund " * 5000)
    assert (answer.status, answer.label) == (Status.UNSURE, "")
    assert "4,096 tokens" in answer.detail


async def test_a_caller_who_leaves_during_loading_does_not_spoil_it(start, model_files):
    classifiers = start()
    assert (await classifiers.classify(INTENT, "Refund me", timeout=0)).status is Status.TIMEOUT
    assert (await classifiers.classify(INTENT, "Refund me")).label == "refund"


async def test_a_cascade_asks_the_llm_only_about_what_is_left(with_llm, llm, model_files):
    llm.answer("complaint")
    classifiers = with_llm(cascade=True)
    sure = await classifiers.classify(INTENT, "I would like my money back")
    assert (sure.label, sure.model, llm.requests) == ("refund", "Xenova/all-MiniLM-L6-v2", [])
    unsure = await classifiers.classify(INTENT, "Do penguins have knees?")
    assert (unsure.label, unsure.model) == ("complaint", "small")


async def test_a_cascade_does_not_fall_back_on_a_doubtful_label(with_llm, llm, model_files):
    llm.fail(401)
    answer = await with_llm(cascade=True, min_confidence=1).classify(INTENT, "The lamp is broken")
    assert (answer.status, answer.label) == (Status.PROVIDER_ERROR, "")


async def test_a_folder_is_tried_again_until_it_holds_a_model(start, model_files, tmp_path):
    classifiers = start(local_model=str(tmp_path))
    with pytest.raises(SetupError, match=r"must hold tokenizer\.json"):
        await classifiers.classify(INTENT, "Refund me")
    shutil.copy(model_files.tokenizer, tmp_path)
    (tmp_path / "model.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(SetupError, match="its files cannot be used"):
        await classifiers.classify(INTENT, "Refund me")
    shutil.copy(model_files.network, tmp_path / "model.onnx")
    assert (await classifiers.classify(INTENT, "Refund me")).label == "refund"


@pytest.fixture
def classify_offline(shipped_rules):
    """Runs the command with the hub at a port of ours that refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        offline = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}

        def run(prelude="", **env):
            program = f"import sys\n{prelude}\nfrom turnout.cli.main import main\nmain()"
            arguments = ["classify", shipped_rules / "support", "intent", "Refund me"]
            command = [sys.executable, "-c", program, *arguments]
            return subprocess.run(command, env=offline | env, capture_output=True, text=True)

        yield run


def test_a_downloaded_model_loads_with_no_network(classify_offline, model_files):
    done = classify_offline()
    assert (done.returncode, done.stdout.split()[0], done.stderr) == (0, "refund", "")


@pytest.mark.parametrize(
    ("prelude", "cause"),
    [("", "could not be downloaded"), ("sys.modules['onnxruntime'] = None", "`local` extra: run")],
)
def test_with_no_model_to_be_had_both_remedies_are_named(
    classify_offline, tmp_path, prelude, cause
):
    done = classify_offline(prelude, HF_HUB_CACHE=str(tmp_path))
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 3)
    assert all(words in done.stderr for words in (cause, "--local-model", "--llm-model"))


def test_nothing_heavy_is_imported_until_a_text_needs_it():
    program = (
        "import sys\n"
        "from turnout.classify import Classifiers, ClassifierSettings\n"
        "Classifiers(ClassifierSettings(llm_model='small', cascade=True))\n"
        "print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    heavy = {"anthropic", "huggingface_hub", "numpy", "onnxruntime", "openai", "tokenizers"}
    assert not loaded & heavy
