"""The embedded model for one classifier: which label a text has, or why it cannot say."""

import re
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from turnout.classify.encoder import WINDOW_TOKENS, Encoder, Vectors
from turnout.classify.head import Head
from turnout.classify.space import Reading, unit
from turnout.language.model import LabelDefinition

MOST_TOKENS = 4_096

# A text is on topic if it is half as close to an example as examples usually are to each other,
# within these bounds on the cosine.
ON_TOPIC = (0.22, 0.4)

# The lead that the best label needs over the next, by the cosine of the nearest example.
LEAD_BY_SIMILARITY = ((0.25, 0.6), (0.05, 0.001))

# Scales scores so that the confidence is about the share of such answers that are right.
CALIBRATION = 14.0

# A sentence of a long text has a say at this confidence.
DECISIVE = 0.9

_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s|\n")
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


class Verdict(Struct, frozen=True):
    label: str = ""  # the likeliest, even in doubt
    confidence: float = 0.0
    doubt: str = ""  # why the label is not to be used


class Judge:
    def __init__(self, encoder: Encoder, labels: Sequence[LabelDefinition]) -> None:
        self._encoder = encoder
        self._names = [label.name for label in labels]
        groups = [[encoder.tokenize(text) for text in _texts_of(label)] for label in labels]
        self._token_weights = _token_weights(groups, encoder.vocabulary_size)
        self._head = Head([[self._read(tokens) for tokens in group] for group in groups])
        self._on_topic = float(np.clip(self._head.usual_similarity / 2, *ON_TOPIC))

    def verdict(self, text: str) -> Verdict:
        tokens = self._encoder.tokenize(text)
        if len(tokens) > MOST_TOKENS:
            return Verdict(doubt=f"the embedded model reads at most {MOST_TOKENS:,} tokens")
        if len(tokens) > WINDOW_TOKENS:
            return self._by_sentence(text, tokens)
        return self._weigh(self._read(tokens))

    def _by_sentence(self, text: str, tokens: list[int]) -> Verdict:
        """An average would drown the one sentence that makes the request, wherever it stands."""
        sentences = dict.fromkeys(_SENTENCE_BREAK.split(text))
        parts = (self._weigh(self._read(self._encoder.tokenize(each))) for each in sentences)
        decisive = [verdict for verdict in parts if verdict.confidence >= DECISIVE]
        whole = self._weigh(self._read(tokens))
        voices = [verdict for verdict in (whole, *decisive) if not verdict.doubt]
        if len({verdict.label for verdict in voices}) > 1:
            return Verdict(whole.label, doubt="parts of the text fit different labels")
        return voices[0] if voices else whole

    def _read(self, tokens: list[int]) -> Reading:
        vectors = self._encoder.encode(tokens)
        return Reading(vectors, unit(self._token_weights[tokens] @ vectors))

    def _weigh(self, text: Reading) -> Verdict:
        scores, similarity = self._head.scores(text), self._head.similarity(text)
        label = self._names[scores.argmax()]
        if similarity < self._on_topic:
            return Verdict(label, doubt="no label fits")
        ranked = np.sort(np.append(scores, [0]))  # 0 is the score of no label at all
        confidence = float(1 / np.exp(CALIBRATION * (ranked - ranked[-1])).sum())
        is_close = ranked[-1] - ranked[-2] < np.interp(similarity, *LEAD_BY_SIMILARITY)
        return Verdict(label, confidence, "two labels fit about as well" if is_close else "")


def _texts_of(label: LabelDefinition) -> list[str]:
    name = _WORD_BREAK.sub(" ", label.name)
    return [name, *filter(None, [label.description]), *label.examples]


def _token_weights(groups: list[list[list[int]]], vocabulary_size: int) -> Vectors:
    """A token that many labels use says less about which is meant."""
    labels_using = np.zeros(vocabulary_size, dtype=np.float32)
    for group in groups:
        labels_using[list({token for tokens in group for token in tokens})] += 1
    weights: Vectors = np.sqrt(np.log1p(len(groups) / (1 + labels_using)))
    return weights
