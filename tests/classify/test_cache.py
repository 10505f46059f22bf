"""One text, one request and one label: in flight, across restarts and across replicas."""

import asyncio
import hashlib
import threading

import pytest

from tests.classify.helpers import INTENT, LABELS, classifier, in_background, until
from tests.support.llm import INPUT_TOKENS, FakeLLM
from turnout.classify import Status, cache
from turnout.errors import Unavailable
from turnout.traces import open_store


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/traces.db") as opened:
        yield opened


async def test_identical_calls_share_one_request_whose_tokens_count_once(with_llm, llm):
    classifiers = with_llm()
    answers = await asyncio.gather(*(in_background(classifiers, "Hello") for _ in range(20)))
    assert ({answer.label for answer in answers}, len(llm.requests)) == ({"refund"}, 1)
    assert sum(answer.input_tokens for answer in answers) == INPUT_TOKENS
    assert sum(answer.cached for answer in answers) == 19


async def test_callers_who_leave_do_not_fail_those_who_share_their_request(with_llm, llm):
    llm.hang()
    classifiers = with_llm()
    hasty = in_background(classifiers, "Hello", timeout=0.05)
    cancelled, patient = (in_background(classifiers, "Hello") for _ in range(2))
    await until(lambda: llm.in_flight == 1)
    cancelled.cancel()
    assert (await hasty).status is Status.TIMEOUT
    llm.answer("question")
    answer = await patient
    assert (answer.label, answer.input_tokens, len(llm.requests)) == ("question", INPUT_TOKENS, 1)


async def test_a_request_that_all_its_callers_left_is_not_joined(with_llm, llm):
    llm.hang()
    classifiers = with_llm()
    await classifiers.classify(INTENT, "Hello", timeout=0.05)
    llm.answer("question")
    assert (await classifiers.classify(INTENT, "Hello")).label == "question"


@pytest.mark.parametrize("sensitive", [False, True])
@pytest.mark.parametrize(("said", "status"), [("refund", "ok"), ("none_of_these", "unsure")])
async def test_an_answer_outlives_its_process(with_llm, llm, store, said, status, sensitive):
    llm.answer(said)
    first = await with_llm(store).classify(INTENT, "Hello", sensitive=sensitive)
    llm.answer("question")
    again = await with_llm(store).classify(INTENT, "Hello", sensitive=sensitive)
    assert (again.label, again.status, again.model) == (first.label, status, "small")
    assert (again.cached, again.input_tokens, len(llm.requests)) == (True, 0, 1)


@pytest.mark.parametrize(
    "behaviour", [{"status": 401}, {"stop": "refused"}, {"stop": "cut"}, {"content": "banana"}]
)
async def test_a_failure_is_never_cached(with_llm, llm, store, behaviour):
    llm.behave(1, **behaviour)
    classifiers = with_llm(store)
    assert (await classifiers.classify(INTENT, "Hello")).status.failed
    assert (await classifiers.classify(INTENT, "Hello")).label == "refund"


@pytest.mark.parametrize(
    ("definition", "text", "settings", "cached"),
    [
        (classifier(LABELS, text="subject"), "Hello", {"llm_timeout": 99}, True),
        (INTENT, "hello", {}, False),
        (INTENT, "Hello", {"llm_model": "big"}, False),
        (INTENT, "Hello", {"cache_secret": "pepper"}, False),
        (classifier(LABELS | {"question": "Asks"}), "Hello", {}, False),
        (classifier(LABELS, description="For a shoe shop"), "Hello", {}, False),
    ],
)
async def test_an_answer_belongs_to_its_text_labels_and_model(
    with_llm, store, definition, text, settings, cached
):
    await with_llm(store).classify(INTENT, "Hello")
    assert (await with_llm(store, **settings).classify(definition, text)).cached is cached


async def test_replicas_that_race_end_with_the_first_label(with_llm, llm, store):
    with FakeLLM() as slower:
        slower.hang()
        loser = in_background(with_llm(store, llm_url=slower.url), "Hello")
        await until(lambda: slower.in_flight == 1)
        winner = await with_llm(store).classify(INTENT, "Hello")
        slower.answer("complaint")
        answer = await loser
    assert (winner.label, answer.label, answer.input_tokens) == ("refund", "refund", INPUT_TOKENS)


@pytest.mark.parametrize(("secret", "stretched"), [(None, True), ("pepper", False)])
async def test_a_sensitive_text_is_keyed_by_a_secret_or_else_by_a_slow_hash(
    with_llm, store, tmp_path, secret, stretched
):
    text = "My PIN is 4921"
    classifiers = with_llm(store, cache_secret=secret)
    await classifiers.classify(INTENT, text, sensitive=True)
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("traces.db*"))
    assert b"refund" in stored
    assert text.encode() not in stored
    assert hashlib.sha256(text.encode()).hexdigest().encode() not in stored
    assert (await classifiers.classify(INTENT, text)).cached is not stretched


@pytest.mark.parametrize("stalls", [False, True])
async def test_texts_are_classified_while_the_store_is_away(with_llm, monkeypatch, stalls):
    monkeypatch.setattr(cache, "STORE_SECONDS", 0.05)
    back = threading.Event()

    class Away:
        def cached_answer(self, *_):
            back.wait(None if stalls else 0)
            raise Unavailable("the store is down")

        cache_answer = cached_answer

    try:
        assert (await with_llm(Away()).classify(INTENT, "Hello")).label == "refund"
    finally:
        back.set()
