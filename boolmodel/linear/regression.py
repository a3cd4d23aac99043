"""Short sums: choosing their terms from hundreds of variables, and weighting them."""

import numpy as np

from boolmodel.core.arrays import Floats

JITTER = 0.03  # added to each score's variance, so that no sum uses the gap of two near copies
SIMPLICITY = 0.02  # how much better the last variable must be than the first to be chosen before it
NEWTON_STEPS = 4


def forward_selection(
    z: Floats, targets: Floats, weights: Floats, chosen: list[int], more: int
) -> list[int]:
    """Add to the `chosen` columns of `z`, one by one, those that best predict `targets`.

    `targets` is (rows, k). Let R be their covariance, c a variable's covariances with them and v
    its variance, all after regression on the variables chosen so far. Taking it in multiplies
    det R by 1 - c^T R^-1 c / v, and the one that does most is next. If the targets are indicators
    of the classes, that is stepwise discriminant analysis by Wilks' lambda.

    >>> z = np.array([[1.0, 1, 0], [1, -1, 1], [-1, 1, 0], [-1, -1, -1]])
    >>> forward_selection(z, 2 * z[:, [1]] + z[:, [0]], np.ones(4), [], 2)
    [1, 0]
    """
    weights = weights / weights.sum()
    targets, means = targets - weights @ targets, weights @ z
    variances = np.einsum("r,rv,rv->v", weights, z, z) - means**2 + JITTER
    covariances = (targets.T * weights) @ z
    residual = (targets.T * weights) @ targets + 1e-3 * np.eye(targets.shape[1])
    preference = np.linspace(1, 1 - SIMPLICITY, z.shape[1])
    products = list((z[:, chosen].T * weights) @ z)
    chosen, factors = [*chosen], np.zeros((min(len(chosen) + more, z.shape[1]), z.shape[1]))
    for step in range(len(factors)):
        if step == len(chosen):
            explained = (np.linalg.inv(residual) @ covariances * covariances).sum(axis=0)
            merit = preference * explained / np.maximum(variances, JITTER)
            merit[chosen] = -1
            chosen.append(int(merit.argmax()))
            products.append((weights * z[:, chosen[-1]]) @ z)
        # One step of Cholesky's factorisation takes the new variable's part out of all the rest.
        new, spread = chosen[step], np.sqrt(variances[chosen[step]])
        factors[step] = (products[step] - means[new] * means - factors[:, new] @ factors) / spread
        share = covariances[:, new] / spread
        covariances -= share[:, None] * factors[step]
        residual -= share[:, None] * share
        variances -= factors[step] ** 2
    return chosen


def sigmoid(points: Floats) -> Floats:
    """1 / (1 + exp(-points)): the probability whose log-odds are `points`."""
    return 0.5 + 0.5 * np.tanh(points / 2)


def log_loss(points: Floats, targets: Floats, weights: Floats) -> float:
    """The weighted sum of -t log p - (1 - t) log(1 - p), with p the sigmoid of the points."""
    return float(weights @ (np.logaddexp(0, points) - targets * points))


def logistic_regression(
    terms: Floats, targets: Floats, weights: Floats, ridge: Floats
) -> tuple[Floats, Floats]:
    """The b that minimises the log-loss of `terms @ b` plus sum(ridge b^2) / 2, and its Hessian.

    Targets are probabilities, from 0 to 1. Newton's method starts from b = 0, where the loss bends
    most, so that it does not overshoot.
    """
    b = np.zeros(terms.shape[1])
    for _ in range(NEWTON_STEPS):
        p = sigmoid(terms @ b)
        hessian = (terms.T * (weights * p * (1 - p))) @ terms + np.diag(ridge)
        b += np.linalg.solve(hessian, (weights * (targets - p)) @ terms - ridge * b)
    return b, hessian


def backward_elimination(
    b: Floats, hessian: Floats, owners: list[int], price: float, most: int
) -> list[int]:
    """The terms to keep: those that save a loss of `price`, and belong to at most `most` owners.

    Near its minimum the loss is quadratic. Setting b_j to 0 and adjusting the others then costs
    b_j^2 / (2 V_jj), with V the inverse Hessian. b_0 is a constant, which always stays and is
    not counted among the terms.
    """
    inverse, kept = np.linalg.inv(hessian), list(range(1, len(b)))
    while len(kept) > 1:
        costs = b[kept] ** 2 / (2 * inverse[kept, kept])
        if costs.min() > price and len({owners[term - 1] for term in kept}) <= most:
            break
        weakest = kept.pop(int(costs.argmin()))
        pull = inverse[weakest] / inverse[weakest, weakest]
        b, inverse = b - pull * b[weakest], inverse - pull[:, None] * inverse[weakest]
    return [term - 1 for term in kept]
