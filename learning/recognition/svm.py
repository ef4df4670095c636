"""A support vector machine on unit vectors, one class against the rest.

It has no intercept, so one that was trained on texts also serves for photos: their cosines differ
in level, not in direction. And it can start from another machine's margins, and correct only those.
"""

from dataclasses import dataclass

import numpy as np

ITERATIONS = 200


@dataclass(frozen=True, eq=False)
class Svm:
    support: np.ndarray
    weights: np.ndarray  # Support vectors x classes.
    decay: float | None  # The kernel is exp(decay (x.y - 1)), a radial basis; or x.y for None.

    @classmethod
    def fit(
        cls,
        vectors: np.ndarray,
        signs: np.ndarray,
        decay: float | None = 4.0,
        cost: float = 10.0,
        start: np.ndarray | float = 0.0,
    ) -> "Svm":
        """Minimise |f|^2 / 2 + cost sum max(0, 1 - sign (start + f(x)))^2, through its dual.

        `signs` is vectors x classes: 1 for a member, -1 for any other, 0 where it is not known.
        """
        wanted = np.abs(signs) - signs * start
        if not (wanted > 0).any():
            return cls(vectors[:0], np.zeros((0, signs.shape[1]), np.float32), decay)
        from scipy import optimize

        gram = _kernel(vectors @ vectors.T, decay).astype(float)
        gram[np.diag_indices_from(gram)] += 1 / (2 * cost)

        def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            multipliers = flat.reshape(signs.shape)
            pull = signs * (gram @ (signs * multipliers))
            return float((multipliers * (pull / 2 - wanted)).sum()), (pull - wanted).ravel()

        best = optimize.minimize(
            loss_and_gradient,
            np.zeros(signs.size),
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(0, np.inf),
            options={"maxiter": ITERATIONS, "maxcor": 5, "ftol": 1e-7},
        )
        weights = (signs * best.x.reshape(signs.shape)).astype(np.float32)
        is_support = weights.any(axis=1)
        return cls(vectors[is_support], weights[is_support], decay)

    def margins(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors x classes; positive on a class's own side."""
        return _kernel(vectors @ self.support.T, self.decay) @ self.weights


def signs_of(labels: np.ndarray, classes: int) -> np.ndarray:
    return np.where(labels[:, None] == np.arange(classes), 1.0, -1.0)


def _kernel(cosines: np.ndarray, decay: float | None) -> np.ndarray:
    return cosines if decay is None else np.exp(decay * (cosines - 1))
