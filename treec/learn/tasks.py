"""A task is one column at one node: what is asked of its split search, and what the search found."""

import numpy as np

from treec.arrays import Array
from treec.learn.frontier import Frontier

# Impurity criteria. Gini and squared error are one formula, since a class is a 0/1 number.
SQUARES, ENTROPY, GAIN_RATIO, ERROR, TWOING, DELTA = range(6)
# Significance tests.
PEARSON, LIKELIHOOD_RATIO, F_TEST = range(6, 9)

CRITERIA = {
    "gini": SQUARES,
    "squared_error": SQUARES,
    "entropy": ENTROPY,
    "gain_ratio": GAIN_RATIO,
    "error": ERROR,
    "theta": ERROR,
    "twoing": TWOING,
    "delta": DELTA,
    "pearson": PEARSON,
    "likelihood_ratio": LIKELIHOOD_RATIO,
    "f_test": F_TEST,
}

TASK = np.dtype(
    [
        # The question.
        ("node", "i8"),
        ("start", "i8"),  # the node's run of items
        ("stop", "i8"),
        ("column", "i8"),
        ("n_codes", "i8"),
        ("ordered", "i1"),
        ("criterion", "i1"),
        ("learns_missing", "i1"),  # otherwise rows with a missing value take no part
        ("sizes_are_weights", "i1"),
        ("bounded", "i1"),  # whether `low`, `high` and `direction` hold
        ("direction", "i1"),  # 1 if the level may only rise with the column, -1 if only fall
        ("min_size", "f8"),
        ("slack", "f8"),  # by how much a later split must beat an earlier one
        ("low", "f8"),
        ("high", "f8"),
        ("pseudo_amount", "f8"),  # smoothing, which a bounded level includes
        ("pseudo_weight", "f8"),
        # How to count: see `tally`.
        ("shift", "i8"),
        ("n_buckets", "i8"),  # 0 until it has been planned
        ("first_ceiling", "i8"),
        ("floor", "f8"),
        ("n_keys", "i8"),
        # The answer.
        ("merit", "f8"),  # the impurity removed, as a total over rows; minus infinity if there is no split
        ("base", "f8"),  # the worth of the node left whole
        ("information", "f8"),  # the entropy of the branches' sizes
        ("log_tries", "f8"),  # the log of the number of splits that this one was chosen from
        ("n_branches", "i8"),
        ("missing_weight", "f8"),
        ("missing_branch", "i8"),
        ("cut", "i8"),  # for a threshold: the codes on its two sides
        ("above", "i8"),
        ("falls", "i8"),  # for surrogates: 1 if the last channel's mean is lower above the threshold
        ("first_label", "i8"),  # otherwise: its run in the search's list of codes and branches
        ("n_labels", "i8"),
        ("log_p", "f8"),
        ("statistic", "f8"),
        ("df", "f8"),
        ("df_within", "f8"),
    ],
    align=True,
)

_BYTES = np.dtype((np.void, TASK.itemsize))


def put(tasks: Array, places: Array, answered: Array) -> None:
    """`tasks[places] = answered`, without NumPy's slow copy of one field at a time."""
    tasks.view(_BYTES)[places] = answered.view(_BYTES)


def pick(grid: Array, columns: Array, places: Array) -> Array:
    picked: Array = grid.view(_BYTES)[columns, places].view(TASK)
    return picked


def posed(questions: Array, frontier: Frontier, columns: Array | None = None) -> Array:
    """A grid with each column's question at every node; or, by node, only those of `columns`."""
    grid = questions[:, None].repeat(len(frontier), 1) if columns is None else questions.take(columns)
    grid["node"], grid["start"], grid["stop"] = frontier.nodes, frontier.starts, frontier.stops
    return grid


def by_column(n_codes: Array) -> Array:
    questions = np.zeros(len(n_codes), TASK)
    questions["column"], questions["n_codes"] = np.arange(len(n_codes)), n_codes
    return questions
