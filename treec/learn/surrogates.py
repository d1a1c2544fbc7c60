"""Surrogate splits: for each other column, the split that agrees most with the chosen one."""

import numpy as np

from treec.arrays import Array, offsets, owners
from treec.learn import tasks as task_fields
from treec.learn.criteria import AMOUNTS, SIZE
from treec.learn.frontier import Frontier
from treec.learn.partition import branches
from treec.learn.routes import fill_routes, place_thresholds
from treec.learn.search import Found, Parted, Search, portions
from treec.learn.tables import tabulate
from treec.learn.tally import Rows, batches
from treec.learn.targets import NO_VALUES
from treec.learn.tree import ROUTE, UNDECIDED, Tree

_FEWEST_EACH_WAY = 2
_TIE = 1e-12


def add_needed_surrogates(search: Search, tree: Tree, frontier: Frontier) -> None:
    """Growth needs surrogates only for columns with gaps. The rest can wait, and most are pruned by then."""
    columns = tree.routes["column"][tree.nodes["first_route"][frontier.nodes]]
    for some in portions(frontier.select(search.encoded.has_gaps[columns]), len(search.ordered)):
        _add_surrogates(search, tree, some)


def add_other_surrogates(search: Search, tree: Tree, roots: Frontier, is_trial: bool = False) -> None:
    """A trial tree is only ever asked about the table's own rows, so about few values that a split lacks."""
    encoded = search.encoded
    for level in tree.levels(roots.nodes) if search.recipe.missing == "surrogate" else ():
        splits = level[tree.is_split(level)]
        routes = tree.routes.take(tree.nodes["first_route"][splits])
        lacks_labels = (routes["ordered"] == 0) & (routes["length"] < encoded.n_codes[routes["column"]] - 1)
        wanted = ~encoded.has_gaps[routes["column"]] & (lacks_labels | (not is_trial))
        for some in portions(roots.at(tree, splits[wanted]), len(search.ordered)):
            _add_surrogates(search, tree, some)


def _add_surrogates(search: Search, tree: Tree, frontier: Frontier) -> None:
    """With the split's branch as the class, the best surrogate is the split with the fewest errors."""
    ids = frontier.nodes
    taken, counts, masses, _ = branches(tree, search.encoded.codes, frontier, settle=False)
    items = frontier.positions()
    items = items[taken[items] != UNDECIDED]
    ends = offsets(tree.over_children(ids, counts))
    weights = frontier.weights[items] if len(frontier.weights) else NO_VALUES
    decided = Frontier(
        ids, ends[:-1], ends[1:], frontier.rows[items], taken[items].astype(np.uint32), NO_VALUES, weights
    )
    rows = Rows(search.encoded.codes, decided, tree.means, np.ones((2, 2)))
    majority = tree.over_children(ids, masses, np.maximum)

    questions = search.blank_questions()
    questions["criterion"] = task_fields.ERROR
    questions["min_size"] = _FEWEST_EACH_WAY * len(search.targets.outputs)
    grid = task_fields.posed(questions, decided)
    grid["slack"] = majority * _TIE
    parted = Parted(grid, grid.ravel()["ordered"])
    cuts, tables = parted.cuts, parted.tables
    search.scan(rows, cuts)
    cuts["merit"] += cuts["base"]
    labels = [_vote(rows, tables[batch], tree) for batch in batches(tables, 2)]
    found = parted.rejoined(labels)

    primary = tree.routes.take(tree.nodes["first_route"][ids])
    agreement = np.round(found.tasks["merit"] / majority, 12)
    agreement[primary["column"], np.arange(len(ids))] = 0
    ranked = np.argsort(-agreement, axis=0, kind="stable")[: search.recipe.surrogates]
    useful = np.take_along_axis(agreement, ranked, axis=0) > 1
    _append(tree, ids, primary, found, ranked.T[useful.T], useful.sum(axis=0))
    # The rows that will use the surrogates had no part in finding them, so they can lie in a gap.
    place_thresholds(tree, ids[decided.sizes < frontier.sizes], search.encoded, search.recipe)


def _vote(rows: Rows, tasks: Array, tree: Tree) -> tuple[Array, Array]:
    """Each label goes where most of its rows go, and with the overall majority on a tie."""
    tables = tabulate(tasks, rows.tally(tasks), 2)
    task_of = owners(tables.lengths)
    left, right = tables.groups[:, AMOUNTS:].T
    votes = np.where(left == right, tree.nodes["fallback"][tasks["node"]][task_of], right > left)
    sizes = np.bincount(2 * task_of + votes, tables.groups[:, SIZE], 2 * len(tasks)).reshape(-1, 2)
    agreement = np.bincount(task_of, np.maximum(left, right), len(tasks))
    tasks["merit"] = np.where(sizes.min(axis=1) >= tasks["min_size"], agreement, 0)
    tasks["n_labels"] = tables.lengths
    return tables.codes, votes


def _append(tree: Tree, ids: Array, primary: Array, found: Found, columns: Array, counts: Array) -> None:
    chosen = task_fields.pick(found.tasks, columns, owners(counts))
    routes = np.concatenate([primary, np.zeros(len(chosen), ROUTE)])
    fill_routes(tree, routes[len(primary) :], chosen, found, may_flip=True)
    order = np.argsort(np.concatenate([np.arange(len(ids)), owners(counts)]), kind="stable")
    tree.set_routes(ids, routes[order], counts + 1)
