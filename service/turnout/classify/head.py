"""A few-shot head: kernel ridge regression from a text to a score for each label.

Fitting is closed-form, with no seed and no iteration, so every replica fits the same head.
"""

from collections.abc import Sequence

import numpy as np

from turnout.classify.encoder import Vectors
from turnout.classify.space import Reading, Space, as_rows, dots, unit

SHARPNESS = 2.0
RIDGE = 0.1
PROFILE_PRIOR = 2.0  # in examples

# Past this many examples the rest still train the head, but only these are compared with a text.
MOST_ANCHORS = 2_000


class Head:
    def __init__(self, by_label: Sequence[Sequence[Reading]]) -> None:
        examples = [example for group in by_label for example in group]
        sizes = [len(group) for group in by_label]
        targets = np.repeat(np.eye(len(sizes), dtype=np.float32), sizes, axis=0)
        place_in_label = np.concatenate([np.arange(size) for size in sizes])
        anchors = np.argsort(place_in_label, kind="stable")[:MOST_ANCHORS]

        self._space = Space(examples, targets)
        places = np.array([self._space.place(example) for example in examples])
        self._anchor_places = places[anchors]
        kernel = _kernel(places @ self._anchor_places.T)
        self._weights = as_rows(_fit(kernel, kernel[anchors], targets))

        self._anchor_gists = np.array([examples[anchor].gist for anchor in anchors])
        to_others = self._anchor_gists @ self._anchor_gists.T
        np.fill_diagonal(to_others, 0)
        self.usual_similarity = float(np.median(to_others.max(axis=1)))

    def scores(self, text: Reading) -> Vectors:
        """One for each label: about 1 at best, and about 0 for a label that does not fit."""
        cosines = dots(self._space.place(text), self._anchor_places)
        return dots(_kernel(cosines), self._weights)

    def similarity(self, text: Reading) -> float:
        """The cosine of the nearest example, in the encoder's own space."""
        return float(dots(text.gist, self._anchor_gists).max())


def _kernel(cosines: Vectors) -> Vectors:
    kernel: Vectors = np.exp(SHARPNESS * (cosines - 1), dtype=np.float32)
    return kernel


def _fit(kernel: Vectors, among_anchors: Vectors, targets: Vectors) -> Vectors:
    """Ridge regression on Nyström features, which is exact while every example is an anchor."""
    strengths, axes = np.linalg.eigh(among_anchors.astype(np.float64))
    kept = strengths > 1e-4  # a repeated example adds no direction
    basis = axes[:, kept] / np.sqrt(strengths[kept])
    features = kernel @ basis
    solver = np.linalg.solve(features.T @ features + RIDGE * np.eye(kept.sum()), features.T)
    weights = solver @ targets

    # Score each example as if it had been left out. A label's profile is how its examples then
    # score on all labels, and matching profiles tells apart labels that are often confused.
    leverage = np.einsum("ij,ji->i", features, solver)[:, None]
    left_out = (features @ weights - leverage * targets) / (1 - leverage)
    profiles = unit(targets.T @ left_out + PROFILE_PRIOR * np.eye(targets.shape[1]))
    fitted: Vectors = (basis @ (weights @ profiles.T)).astype(np.float32)
    return fitted
