"""How a classifier did on texts whose labels are known."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from turnout.classify.classification import Classification, Status

MOST_CONFUSIONS = 10


class Confusion(Struct, frozen=True):
    expected: str  # empty where no label fits
    got: str
    count: int


class Evaluation(Struct, frozen=True):
    total: int
    correct: int
    accuracy: float  # of all texts, so an abstention or a failure counts as an error
    precision: float | None  # of the texts that got a label
    abstentions: int
    failures: dict[str, int]  # by status
    confusions: list[Confusion]
    models: dict[str, int]  # how many texts each had the last word on
    input_tokens: int
    output_tokens: int


def evaluate(expected: Sequence[str], answers: Sequence[Classification]) -> Evaluation:
    """Where the expected label is empty, `unsure` is the right answer."""
    pairs = [(e, a.label) for e, a in zip(expected, answers, strict=True) if not a.status.failed]
    correct = sum(wanted == got for wanted, got in pairs)
    labelled = [(wanted, got) for wanted, got in pairs if got]
    confused = Counter((wanted, got) for wanted, got in labelled if wanted != got)
    return Evaluation(
        total=len(answers),
        correct=correct,
        accuracy=correct / len(answers),
        precision=1 - confused.total() / len(labelled) if labelled else None,
        abstentions=sum(answer.status is Status.UNSURE for answer in answers),
        failures=dict(Counter(answer.status.value for answer in answers if answer.status.failed)),
        confusions=[Confusion(*pair, n) for pair, n in confused.most_common(MOST_CONFUSIONS)],
        models=dict(Counter(answer.model for answer in answers)),
        input_tokens=sum(answer.input_tokens for answer in answers),
        output_tokens=sum(answer.output_tokens for answer in answers),
    )
