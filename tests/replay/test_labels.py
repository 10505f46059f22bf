from datetime import UTC, datetime

import pytest

from tests.replay.recording import moves, unknowns
from turnout.traces import ClassificationRecord

TRIAGE = """\
classifiers:
  intent:
    text: message
    labels: {refund: Wants money back, question: Asks something}
    fallback: human
nodes: {START: intake, intake: triage, triage: faq, refunds: END, faq: END, human: END}
rules:
  - id: wants-refund
    at: triage
    when: intent == "refund"
    route: refunds
"""
STATE = {"message": "Give it back", "subject": "Order 7"}
ASKS_EARLIER = ("at: triage", "at: [intake, triage]")


@pytest.fixture
def shop(record):
    return record(TRIAGE)


def classified_run(shop, label="refund", at_intake=STATE):
    shop.decide("intake", at_intake)
    assert shop.decide("triage", STATE).outcome == "needs_classification"
    shop.decide("triage", STATE, labels={"intent": label})
    return shop


def test_a_question_and_its_labelled_repeat_change_once(shop):
    report = classified_run(shop).replay_edit("route: refunds", "route: human")
    assert (report.total, moves(report)) == (3, [("triage", "refunds", "human", 1)])


def test_reaching_the_same_node_without_a_model_is_no_change(shop):
    report = classified_run(shop).replay_edit('intent == "refund"', 'has_word(message, "back")')
    assert (report.changed, report.undecidable) == (0, 0)


def test_a_question_that_was_never_answered_is_compared_as_it_stands(shop):
    shop.decide("triage", STATE)

    assert (shop.replay(TRIAGE).changed, shop.replay(TRIAGE).undecidable) == (0, 0)
    report = shop.replay_edit('intent == "refund"', 'has_word(message, "back")')
    assert moves(report) == [("triage", "needs_classification", "refunds", 1)]


def test_a_label_from_later_in_the_run_answers_for_the_same_text(shop):
    report = classified_run(shop).replay_edit(*ASKS_EARLIER)
    assert (moves(report), report.undecidable) == ([("intake", "triage", "refunds", 1)], 0)


def test_a_recorded_classification_answers_too(shop):
    shop.decide("intake", STATE)
    now = datetime.now(UTC)
    said = ClassificationRecord("run", "c", now, "shop", "1", "", "intent", STATE["message"], "ok")
    said.label = "refund"
    shop.service.store.append([said])

    assert moves(shop.replay_edit(*ASKS_EARLIER)) == [("intake", "triage", "refunds", 1)]


@pytest.mark.parametrize(
    "run", [{"at_intake": {"message": "Hello"}}, {"label": ""}], ids=["other text", "failed call"]
)
def test_no_label_is_borrowed_from(shop, run):
    report = classified_run(shop, **run).replay_edit(*ASKS_EARLIER)
    assert (report.changed, unknowns(report)) == (0, [("intake", "unrecorded_label", "intent", 1)])


def test_no_label_is_borrowed_from_another_run(shop):
    classified_run(shop, "question").decide("intake", STATE, run="second")
    assert shop.replay_edit(*ASKS_EARLIER).undecidable == 1


def test_a_failed_classification_goes_to_the_new_fallback(shop):
    report = classified_run(shop, "").replay_edit("fallback: human", "fallback: faq")
    assert moves(report) == [("triage", "human", "faq", 1)]


@pytest.mark.parametrize("edit", [("question", "enquiry"), ("text: message", "text: subject")])
def test_a_label_that_no_longer_fits_the_classifier_is_undecidable(shop, edit):
    report = classified_run(shop, "question").replay_edit(*edit)
    assert (report.changed, unknowns(report)) == (0, [("triage", "unrecorded_label", "intent", 1)])


def test_the_label_of_a_dropped_classifier_is_ignored(shop):
    without = TRIAGE[TRIAGE.index("nodes:") : TRIAGE.index("rules:")] + "rules: []"
    assert moves(classified_run(shop).replay(without)) == [("triage", "refunds", "faq", 1)]
