"""What a tree has to beat: one decision for every row, and a regression on the same columns."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse, special
from scipy.sparse.linalg import lsqr

from treec import ir
from treec.arrays import Array
from treec.data.column import Column
from treec.workflow.evaluation.folds import Fold
from treec.workflow.evaluation.measures import cost_matrix

_MOST_STEPS = 300


def constant_scores(output: ir.Output, actual: Array, weights: Array, fold: Fold) -> Array:
    """Per held-out row, the class shares or the mean of the training rows."""
    actual, weights = actual[fold.training], weights[fold.training]
    if not output.labels:
        return np.full(len(fold.held_out), np.average(actual, weights=weights))
    return np.tile(np.bincount(actual, weights, len(output.labels)) / weights.sum(), (len(fold.held_out), 1))


def regression_scores(
    output: ir.Output, columns: Sequence[Column], actual: Array, weights: Array, fold: Fold
) -> Array:
    """Logistic or linear regression with a ridge penalty of 1, which keeps rare labels in check."""
    actual, weights = actual[fold.training], weights[fold.training] / weights[fold.training].mean()
    blocks = [_encoded(column, fold.training) for column in columns]
    design = sparse.hstack([*blocks, sparse.csr_array((len(columns[0].values), 0))], format="csr")
    training, held_out = design[fold.training], design[fold.held_out]
    if output.labels:
        return _logistic(training, actual, weights, held_out, len(output.labels))
    return _linear(training, actual, weights, held_out)


def cheapest(output: ir.Output, chances: Array) -> Array:
    found: Array = (chances @ cost_matrix(output) if output.costs else -chances).argmin(axis=1)
    return found


def _encoded(column: Column, training: Array) -> sparse.csr_array:
    """A column per label, or the number standardised on the training rows. Gaps get a column too."""
    n_rows = len(column.values)
    if column.labels:
        codes = np.where(column.missing(), len(column.labels), column.values.astype(np.intp))
        return sparse.csr_array(
            (np.ones(n_rows), (np.arange(n_rows), codes)), (n_rows, len(column.labels) + 1)
        )
    values = column.values.astype(np.float64)
    gaps = column.missing() | ~(np.abs(values) < 1e150)
    known = values[training][~gaps[training]]
    centre, spread = (known.mean(), known.std()) if len(known) else (0, 0)
    scaled = np.where(gaps, 0, values - centre) / (spread or np.inf)
    return sparse.csr_array(np.column_stack([scaled, gaps]))


def _logistic(
    design: sparse.csr_array, actual: Array, weights: Array, held_out: Array, n_labels: int
) -> Array:
    rows, transposed = np.arange(len(actual)), design.T.tocsr()
    penalty = 2 if n_labels == 2 else 1  # two classes share one coefficient between them

    def loss(flat: Array) -> tuple[float, Array]:
        terms = flat.reshape(-1, n_labels)
        logs = special.log_softmax(design @ terms[1:] + terms[0], axis=1)
        errors = np.exp(logs)
        errors[rows, actual] -= 1
        errors *= weights[:, None]
        slope = np.vstack([errors.sum(axis=0), transposed @ errors + penalty * terms[1:]])
        total = penalty * (terms[1:] ** 2).sum() / 2 - (weights * logs[rows, actual]).sum()
        return total / len(rows), slope.ravel() / len(rows)

    start = np.zeros((design.shape[1] + 1) * n_labels)
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _MOST_STEPS})
    terms = best.x.reshape(-1, n_labels)
    chances: Array = special.softmax(held_out @ terms[1:] + terms[0], axis=1)
    return chances


def _linear(design: sparse.csr_array, actual: Array, weights: Array, held_out: Array) -> Array:
    intercept = 1e3  # on so large a column, the penalty is negligible
    roots, mean = np.sqrt(weights), np.average(actual, weights=weights)
    whole = sparse.hstack([np.full((len(actual), 1), intercept), design], format="csr")
    terms = lsqr(sparse.diags_array(roots) @ whole, roots * (actual - mean), damp=1, atol=1e-12, btol=1e-12)[
        0
    ]
    found: Array = held_out @ terms[1:] + intercept * terms[0] + mean
    return found
