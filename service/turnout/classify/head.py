"""A few-shot head: kernel ridge regression from sentence vectors to a score for each label.

Fitting is closed-form, with no seed and no iteration, so every replica fits the same head.
"""

import numpy as np
from numpy.typing import NDArray

from turnout.classify.encoder import Vectors

# Chosen on held-out training texts of Banking77, and on few-shot classifiers of other domains.
SHARPNESS = 2.0
RIDGE = 0.1
FOCUS = 2.0  # how much more the directions that separate the labels count
FOCUS_FLOOR = 0.1  # directions under this share of the strongest count for less
PROFILE_PRIOR = 2.0  # in examples

# Past this many examples the rest still train the head, but only these are compared with a text.
MOST_ANCHORS = 2_000


class Head:
    def __init__(self, examples: Vectors, labels: NDArray[np.intp]) -> None:
        """`examples` are unit vectors, and `labels` counts from 0 in runs, one run a label."""
        targets = np.eye(labels[-1] + 1, dtype=np.float32)[labels]
        place_in_label = np.arange(len(labels)) - np.searchsorted(labels, labels)
        chosen = np.argsort(place_in_label, kind="stable")[:MOST_ANCHORS]

        self._directions = _separating_directions(examples, targets)
        self._anchors = examples[chosen]
        self._anchors_along, self._anchor_lengths = self._focused(self._anchors)

        kernel, similarity = self._compare(examples)
        self._weights = _fit(kernel, kernel[chosen], targets)

        similarity[chosen, np.arange(len(chosen))] = 0
        self.usual_similarity = float(np.median(similarity.max(axis=1)))

    def score(self, text: Vectors) -> tuple[Vectors, float]:
        """Each label's score, near 1 at best, and the cosine of the nearest example."""
        kernel, similarity = self._compare(text[None])
        return kernel[0] @ self._weights, float(similarity.max())

    def _compare(self, texts: Vectors) -> tuple[Vectors, Vectors]:
        """Against each anchor: a Gaussian kernel in the focused space, and the plain cosine."""
        similarity = texts @ self._anchors.T
        along, lengths = self._focused(texts)
        cosine = similarity + along @ self._anchors_along.T
        cosine /= np.outer(lengths, self._anchor_lengths)
        return np.exp(SHARPNESS * (cosine - 1), dtype=np.float32), similarity

    def _focused(self, texts: Vectors) -> tuple[Vectors, Vectors]:
        """The coordinates that focusing appends to each unit vector, and its new length."""
        along = texts @ self._directions
        return along, np.sqrt(1 + (along * along).sum(axis=1))


def unit(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, np.float32(1e-12))


def _separating_directions(examples: Vectors, targets: Vectors) -> Vectors:
    """The principal axes of the labels' means, a column each, scaled by how much they count."""
    means = targets.T @ examples / targets.sum(axis=0)[:, None]
    _, spread, axes = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    share = (spread / (spread[0] or 1)) ** 2
    directions: Vectors = axes.T * np.sqrt(FOCUS * share / (share + FOCUS_FLOOR))
    return directions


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
