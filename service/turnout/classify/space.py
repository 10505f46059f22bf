"""The space in which texts are compared, shaped by one classifier's examples.

The constants here, and in `head` and `judge`, were chosen on held-out training texts of Banking77
and on small classifiers of other domains. Check a change with the benchmark's `--split held-out`.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from turnout.classify.encoder import Vectors

NOISE_TOLERANCE = 5.0  # scatter within labels counts against a direction from about here
FOCUS = 2.0  # how much more the directions that separate the labels count
FOCUS_FLOOR = 0.1  # but less so, under this share of the strongest of them
PEAKS_SHARE = 0.25


class Reading(Struct, frozen=True):
    """A text as the encoder saw it."""

    tokens: Vectors  # a row each
    gist: Vectors  # their weighted mean, at unit length


class Space:
    def __init__(self, examples: Sequence[Reading], targets: Vectors) -> None:
        """`targets` has a row for each example, with a 1 in its label's column."""
        gists = np.array([example.gist for example in examples])
        damping = _damping(gists - targets @ _label_means(gists, targets))
        directions = _separating(_label_means(unit(gists @ damping), targets))
        self._damping, self._directions, self._token_directions = map(
            as_rows, (damping, directions, damping @ directions)
        )
        self._usual_peaks = np.mean([self._peaks(example) for example in examples], axis=0)

    def place(self, text: Reading) -> Vectors:
        """A unit vector: mostly what the text is about, partly its most telling words."""
        gist = unit(dots(text.gist, self._damping))
        focused = unit(np.concatenate([gist, dots(gist, self._directions)]))
        peaks = unit(self._peaks(text) - self._usual_peaks)
        parts = focused * (1 - PEAKS_SHARE) ** 0.5, peaks * PEAKS_SHARE**0.5
        return np.concatenate(parts, dtype=np.float32)

    def _peaks(self, text: Reading) -> Vectors:
        """How far any one token goes, each way along each direction. A mean would hide it."""
        along = dots(unit(text.tokens), self._token_directions)
        peaks: Vectors = np.hstack([along, -along]).max(axis=0, initial=-1)
        return peaks


def dots(vectors: Vectors, rows: Vectors) -> Vectors:
    """`vectors @ rows.T` for one text, for which `@` would spin up threads at a greater cost."""
    products: Vectors = np.vecdot(vectors[..., None, :], rows)
    return products


def as_rows(matrix: Vectors) -> Vectors:
    """Its columns, laid out as `dots` reads them fastest."""
    return np.ascontiguousarray(matrix.T)


def unit(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled: Vectors = np.divide(vectors, np.maximum(lengths, 1e-12))
    return scaled


def _label_means(vectors: Vectors, targets: Vectors) -> Vectors:
    means: Vectors = targets.T @ vectors / targets.sum(axis=0)[:, None]
    return means


def _damping(deviations: Vectors) -> Vectors:
    """Shrinks the directions along which examples of one label differ, which is mere wording."""
    scatter, axes = np.linalg.eigh(deviations.T @ deviations)
    damping: Vectors = axes / np.sqrt(1 + scatter / NOISE_TOLERANCE)
    return damping


def _separating(means: Vectors) -> Vectors:
    """The principal axes of the labels' means, a column each, scaled by how much they count."""
    _, spread, axes = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    share = (spread / max(spread[0], 1e-3)) ** 2
    directions: Vectors = axes.T * np.sqrt(FOCUS * share / (share + FOCUS_FLOOR))
    return directions
