"""Which column a node splits on."""

import math

import numpy as np

from treec.arrays import Array, Record, kernel, kernel_part, plain_loops
from treec.learn.search import C45_TIE, Search
from treec.learn.tasks import GAIN_RATIO, TASK
from treec.learn.tree import UNDECIDED, Tree

_LOG_P_TIE = 1e-10
_LOG_2 = math.log(2)


def choose(search: Search, tree: Tree, tasks: Array, forced_column: int | None) -> Array:
    """Split each node on its best task, and give those tasks. The tree's next routes must be theirs."""
    recipe, merit, tie = search.recipe, tasks["merit"], _LOG_P_TIE
    if forced_column is not None:
        scores = np.where(tasks["column"] == forced_column, merit, -np.inf)
    elif recipe.tests_significance:
        scores = np.where(merit >= -math.log(recipe.alpha_split), merit, -np.inf)
    elif recipe.selection == "unbiased":
        scores = np.where(merit > tasks["slack"], -tasks["log_p"], -np.inf)
    elif search.criterion == GAIN_RATIO:
        scores, tie = np.empty(tasks.shape), C45_TIE
        many_codes = 0.3 * search.encoded.n_rows + 1 - C45_TIE
        _gain_ratios(tasks, tree.weights, search.targets.scales, many_codes, scores)
    else:
        scores, tie = merit.copy(), 0.0
    chosen = np.empty(tasks.shape[1], TASK)
    return chosen[: _take_best(tasks, scores, tie, tree.nodes, tree.n_routes, chosen)]


@kernel
def _take_best(tasks: Array, scores: Array, tie: float, nodes: Array, first_route: int, chosen: Array) -> int:
    """Scores within `tie` are equal, and the earlier column wins.

    With no `tie` they are merits, where the node's slack is the tie, and also what a split must exceed.
    """
    plain_loops()
    n_chosen = 0
    for place in range(tasks.shape[1]):
        slack = tie if tie > 0 else tasks[0, place].slack
        best = floor = -np.inf if tie > 0 else slack
        for column in range(len(tasks)):
            if scores[column, place] > best:
                best = scores[column, place]
        for column in range(len(tasks)):
            if (scores[column, place] >= best - slack) & (scores[column, place] > floor):
                break
        else:
            continue
        chosen[n_chosen] = task = tasks[column, place]
        node = nodes[task.node]
        node.n_children, node.first_route, node.n_routes = task.n_branches, first_route + n_chosen, 1
        node.fallback, node.gain = UNDECIDED, task.merit
        node.statistic, node.df, node.df_within = task.statistic, task.df, task.df_within
        n_chosen += 1
    return n_chosen


@kernel_part
def _has_many_labels(task: Record, many_codes: float) -> bool:
    return bool((task.ordered == 0) & (task.n_codes >= many_codes))


@kernel
def _gain_ratios(tasks: Array, weights: Array, scales: Array, many_codes: float, scores: Array) -> None:
    """C4.5's choice: the best ratio among the columns whose gain is at least the average."""
    plain_loops()
    for place in range(tasks.shape[1]):
        weight = total = n_averaged = 0.0
        all_have_many = True
        for channel in range(weights.shape[1]):
            weight += weights[tasks[0, place].node, channel] * scales[0, channel]
        for column in range(len(tasks)):
            all_have_many &= _has_many_labels(tasks[column, place], many_codes)
        for column in range(len(tasks)):
            task = tasks[column, place]
            gain = (task.merit - task.log_tries / _LOG_2) / weight
            is_allowed = gain > (C45_TIE if (task.ordered != 0) | (task.log_tries > 0) else -np.inf)
            scores[column, place] = gain if is_allowed else -np.inf
            if is_allowed & (all_have_many >= _has_many_labels(task, many_codes)):
                total, n_averaged = total + gain, n_averaged + 1
        least, whole = total / n_averaged - 1e-3, math.log2(weight)
        for column in range(len(tasks)):
            task, gain = tasks[column, place], scores[column, place]
            unknown = task.missing_weight * math.log2(task.missing_weight) if task.missing_weight > 0 else 0.0
            ratio = gain / (whole - (task.information + unknown) / weight)
            scores[column, place] = (
                ratio if (gain >= least) & (ratio > C45_TIE) & (ratio < np.inf) else -np.inf
            )
