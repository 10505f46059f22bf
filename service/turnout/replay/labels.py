"""The labels that a run recorded, which stand in for the model."""

from collections.abc import Iterator, Sequence

from turnout.engine.interpreter import evaluate
from turnout.engine.scope import Scope
from turnout.language.model import RuleSet
from turnout.replay.history import History
from turnout.traces import ClassificationRecord, DecisionRecord, state_of

Scanned = DecisionRecord | ClassificationRecord


class RunLabels:
    """Answers for the records of one run at a time."""

    def __init__(self, candidate: RuleSet, history: History) -> None:
        self._candidate = candidate
        self._history = history
        self._allowed = {
            name: {"", *(label.name for label in classifier.labels)}
            for name, classifier in candidate.classifiers.items()
        }
        self._records: Sequence[Scanned] = ()
        self._by_text: dict[tuple[str, str], str] | None = None

    def start(self, records: Sequence[Scanned]) -> None:
        self._records = records
        self._by_text = None

    def of(self, record: DecisionRecord) -> dict[str, str]:
        """The request's own labels, less those that mean nothing to the candidate."""
        return {
            classifier: label
            for classifier, label in record.labels.items()
            if label in self._allowed.get(classifier, ())
            and not self._history.reads_other_text(record, classifier)
        }

    def for_text(self, classifier: str, text: str) -> str:
        """The label that this text was given anywhere in the run, or an empty string."""
        if self._by_text is None:
            self._by_text = {
                (classifier, text): label
                for record in self._records
                for classifier, text, label in self._given(record)
                if label
            }
        return self._by_text.get((classifier, text), "")

    def _given(self, record: Scanned) -> Iterator[tuple[str, str, str]]:
        if isinstance(record, ClassificationRecord):
            if record.label in self._allowed.get(record.classifier, ()):
                yield record.classifier, record.text, record.label
            return
        for classifier, label in self.of(record).items():
            scope = Scope(state_of(record), record.path or (), {}, record.now or record.time, {})
            text = evaluate(self._candidate.classifiers[classifier].text, scope)
            if isinstance(text, str):
                yield classifier, text, label


def was_answered(records: Sequence[Scanned], index: int, question: DecisionRecord) -> bool:
    """Whether the caller repeated this `needs_classification` request with the label."""
    for position in range(index + 1, len(records)):
        later = records[position]
        if isinstance(later, DecisionRecord) and later.node == question.node:
            return question.classifier in later.labels
    return False
