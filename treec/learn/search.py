"""The best split of every column at every node of a frontier."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from treec.arrays import Array, Threads, offsets
from treec.learn import tasks as task_fields
from treec.learn.criteria import AMOUNTS, scratch
from treec.learn.cuts import best_cuts, bound_buckets
from treec.learn.encoding import MISSING, Encoded
from treec.learn.frontier import Frontier
from treec.learn.merging import AT_ONCE, BEST_STAGE, MOST_MERGED, SIGNIFICANT, TWO_GROUPS, Merger
from treec.learn.recipe import Recipe
from treec.learn.significance import log_bonferroni, test_tables
from treec.learn.subsets import best_subsets
from treec.learn.tables import Tables, score_branches, tabulate
from treec.learn.tally import SORT_KNOWN, Entries, Rows, batches
from treec.learn.targets import Targets
from treec.learn.tasks import CRITERIA, ENTROPY, F_TEST, GAIN_RATIO, PEARSON, SQUARES
from treec.learn.tree import Tree

_TIE = 1e-12  # of a node's impurity: smaller differences are rounding
C45_TIE = 1e-6
_SCREENED_FROM = 256  # items; in smaller nodes sorting everything is as quick
_SMALL_HISTOGRAM = 4096  # cells; counting these exactly is quicker than counting twice
_BUCKETS_PER_ROOT = 2  # of the number of items
_FEWEST_BUCKETS = 16
_QUARTILES = 4
_MOST_TASKS = 2**15  # searched at once, which bounds the memory for their answers


class Counts(Protocol):
    """All that split search asks of the rows, wherever they are."""

    @property
    def scales(self) -> Array: ...

    def tally(self, tasks: Array, ceilings: Array = SORT_KNOWN) -> Entries: ...


class Found(NamedTuple):
    tasks: Array  # by column and node
    codes: Array  # the codes and branches that tasks point to by `first_label`
    branches: Array


def portions(frontier: Frontier, n_columns: int) -> list[Frontier]:
    """The frontier in parts that are narrow enough to search so many columns of."""
    most = max(_MOST_TASKS // max(n_columns, 1), 1)
    if 0 < len(frontier) <= most:
        return [frontier]
    return [frontier.select(slice(first, first + most)) for first in range(0, len(frontier), most)]


NO_LABELS = np.empty(0, np.uint32), np.empty(0, np.int32)


class Parted:
    """A grid's tasks: the `cuts` that look for a threshold, and the `tables` that group labels.

    Each kind is in order of column, so that a column's codes stay in the processor's cache.
    """

    def __init__(self, grid: Array, scanned: Array, in_order: bool = True) -> None:
        tasks, self._grid, self._order = grid.ravel(), grid, None
        n_cuts = np.count_nonzero(scanned)
        if not in_order or n_cuts < len(tasks):
            keys = tasks["column"] + (scanned == 0) * (tasks["column"].max() + 1)
            self._order = keys.astype(np.min_scalar_type(keys.max())).argsort(kind="stable")
            tasks = tasks.take(self._order)
        self._tasks = tasks
        self.cuts, self.tables = tasks[:n_cuts], tasks[n_cuts:]

    def rejoined(self, labels: list[tuple[Array, Array]]) -> Found:
        """Put the answers back in the grid. `labels` has each batch's codes and branches."""
        if self._order is not None:
            self.tables["first_label"] = offsets(self.tables["n_labels"])[:-1]
            task_fields.put(self._grid.ravel(), self._order, self._tasks)
        if not labels:
            return Found(self._grid, *NO_LABELS)
        codes, branches = zip(*labels, strict=True)
        return Found(self._grid, np.concatenate(codes), np.concatenate(branches, dtype=np.int32))


@dataclass
class Search:
    recipe: Recipe
    encoded: Encoded
    targets: Targets
    directions: Array  # per column, its monotonic constraint
    threads: Threads

    def __post_init__(self) -> None:
        recipe, targets = self.recipe, self.targets
        self.criterion = CRITERIA[recipe.criterion]
        self.ordered = self.encoded.ordered | (self.directions != 0)
        self._one_dimensional = len(targets.outputs) == 1 and targets.n_channels <= 2
        # Screening finds only the best column's best cut, so it does not suit every way of choosing.
        self._screens = self.criterion in (SQUARES, ENTROPY) and recipe.selection == "greedy"
        test = self.criterion if recipe.tests_significance else F_TEST if targets.has_values else PEARSON
        stop = {"grouped": SIGNIFICANT, "binary": TWO_GROUPS, "multiway": AT_ONCE}[recipe.splits]
        self._merger = Merger(
            test,
            BEST_STAGE if recipe.exhaustive else stop,
            recipe.alpha_merge,
            recipe.resplit,
            self._one_dimensional,
        )
        self._questions = questions = self.blank_questions()
        questions["criterion"] = self.criterion
        questions["learns_missing"] = recipe.missing == "learn"
        questions["sizes_are_weights"] = recipe.sizes_are_weights
        questions["min_size"] = recipe.min_leaf * len(targets.outputs) - min(C45_TIE, recipe.min_leaf / 2)
        self.is_bounded = bool(self.directions.any())
        if self.is_bounded:
            questions["bounded"], questions["pseudo_amount"] = True, targets.pseudo_counts[-1]
            questions["pseudo_weight"] = targets.pseudo_counts.sum()

    def blank_questions(self) -> Array:
        """Per column, a task that says only what the column is."""
        questions = task_fields.by_column(self.encoded.n_codes)
        questions["ordered"], questions["direction"] = self.ordered, self.directions
        return questions

    def __call__(self, tree: Tree, frontier: Frontier, rows: Counts, columns: Array | None = None) -> Found:
        """`columns` has some to search per node, ascending along its first axis. By default all are."""
        grid, nodes = task_fields.posed(self._questions, frontier, columns), frontier.nodes
        grid["slack"] = tree.nodes["impurity"][nodes] * (C45_TIE if self.criterion == GAIN_RATIO else _TIE)
        if self.is_bounded:
            for bound in ("low", "high"):
                grid[bound] = tree.nodes[bound][nodes] - tree.means[nodes, 0]
        scanned = np.zeros(grid.size, bool) if self.recipe.tests_significance else grid.ravel()["ordered"]
        parted = Parted(grid, scanned, in_order=columns is None)
        may_screen = self._screens and isinstance(rows, Rows) and len(frontier.rows) >= _SCREENED_FROM
        if may_screen and frontier.sizes.max() >= _SCREENED_FROM:
            self._screen(tree, rows, parted.cuts)
        else:
            self.scan(rows, parted.cuts)
        return parted.rejoined(self._search_tables(rows, parted.tables) if len(parted.tables) else [])

    def _screen(self, tree: Tree, rows: Counts, tasks: Array) -> None:
        """Large nodes are first searched coarsely. Only buckets that might beat that best are then sorted."""
        large = np.flatnonzero(tasks["stop"] - tasks["start"] >= _SCREENED_FROM)
        if self.recipe.first_split is not None:
            large = large[tree.nodes["depth"][tasks["node"][large]] > 0]
        coarse = self._plan_coarse(tasks, large)
        ceilings = np.full(len(SORT_KNOWN) + tasks["n_buckets"][coarse].sum(), -np.inf)
        ceilings[: len(SORT_KNOWN)] = SORT_KNOWN
        self.scan(rows, tasks, ceilings, bound=len(coarse) > 0)
        if not len(coarse):
            return
        best, slack = np.full(tree.n_nodes, -np.inf), tasks["slack"][coarse]
        np.maximum.at(best, tasks["node"][large], tasks["merit"][large])
        floors = np.maximum(best[tasks["node"][coarse]] * (1 - 1e-9) - 2 * slack, slack)
        promising = np.maximum.reduceat(ceilings, tasks["first_ceiling"][coarse]) >= floors
        tasks["merit"][coarse] = -np.inf
        again = tasks.take(coarse[promising])
        again["floor"] = floors[promising]
        self.scan(rows, again, ceilings)
        task_fields.put(tasks, coarse[promising], again)

    def _plan_coarse(self, tasks: Array, allowed: Array) -> Array:
        sizes, n_codes = tasks["stop"][allowed] - tasks["start"][allowed], tasks["n_codes"][allowed]
        n_channels = self.targets.n_channels
        wanted = np.minimum(_BUCKETS_PER_ROOT * np.sqrt(sizes), sizes / (4 * n_channels))
        is_coarse = (
            (n_codes * n_channels > _SMALL_HISTOGRAM) & (wanted >= _FEWEST_BUCKETS) & (n_codes > 4 * wanted)
        )
        coarse: Array = allowed[is_coarse]
        n_codes = n_codes[is_coarse]
        shifts = np.ceil(np.log2(n_codes / wanted[is_coarse])).astype(np.int64)
        n_buckets = ((n_codes - 2) >> shifts) + 2
        tasks["shift"][coarse], tasks["n_buckets"][coarse], tasks["floor"][coarse] = shifts, n_buckets, np.inf
        tasks["first_ceiling"][coarse] = len(SORT_KNOWN) + offsets(n_buckets)[:-1]
        return coarse

    def scan(self, rows: Counts, tasks: Array, ceilings: Array = SORT_KNOWN, bound: bool = False) -> None:
        n_channels = rows.scales.shape[1]

        def scan_batch(batch: slice) -> None:
            some, sides = tasks[batch], scratch(n_channels)
            counted = rows.tally(some, ceilings)
            if bound:
                bound_buckets(some, *counted, sides, ceilings)
            best_cuts(some, *counted, sides)
            if self.recipe.selection == "unbiased":
                test_tables(self._merger.test, some, tabulate(some, counted, n_channels, _QUARTILES))

        self.threads.each(scan_batch, batches(tasks, n_channels))

    def _search_tables(self, rows: Counts, tasks: Array) -> list[tuple[Array, Array]]:
        n_channels = self.targets.n_channels
        lines = np.minimum(tasks["stop"] - tasks["start"], tasks["n_codes"])
        merges = self.recipe.tests_significance or self.recipe.splits == "grouped"
        cost = lines * (n_channels + AMOUNTS) // 4 + merges * 16 * np.minimum(lines, MOST_MERGED) ** 2
        jobs = [tasks[batch] for batch in batches(tasks, n_channels, cost)]
        return self.threads.each(partial(self._group, rows), jobs)

    def _group(self, rows: Counts, tasks: Array) -> tuple[Array, Array]:
        """Put each task's codes into branches, and score the result."""
        recipe, n_channels = self.recipe, self.targets.n_channels
        tables = tabulate(tasks, rows.tally(tasks), n_channels)
        tasks["n_labels"] = tables.lengths
        if recipe.selection == "unbiased":
            test_tables(self._merger.test, tasks, tables)
        if recipe.tests_significance or recipe.splits == "grouped":
            branches = self._merger(tasks, tables)
        elif recipe.splits == "binary":
            branches = best_subsets(tasks, tables, self._one_dimensional)
            if self._one_dimensional and self.criterion != GAIN_RATIO:  # that search gave the whole score
                return tables.codes, branches
        else:
            branches = tables.places()
        split = (
            tables
            if recipe.splits == "multiway" and not recipe.tests_significance
            else tables.merged(branches)[0]
        )
        if recipe.tests_significance:
            test_tables(self._merger.test, tasks, split)
            tasks["n_branches"] = split.lengths
            adjusted = tasks["log_p"] + recipe.bonferroni * self._log_ways(tasks, tables)
            tasks["merit"] = np.where(split.lengths > 1, -adjusted, -np.inf)
        else:
            score_branches(tasks, split.first, split.groups, scratch(n_channels))
            if self.criterion == GAIN_RATIO and recipe.splits != "multiway":
                tasks["log_tries"] = self._log_ways(tasks, tables)
        return tables.codes, branches

    def _log_ways(self, tasks: Array, tables: Tables) -> Array:
        floating = (tasks["ordered"] > 0) & (np.append(tables.codes, 1)[tables.first[:-1]] == MISSING)
        facts = (tasks["n_labels"], tasks["n_branches"], tasks["ordered"], floating)
        ways = map(
            partial(log_bonferroni, exhaustive=self.recipe.exhaustive), *(fact.tolist() for fact in facts)
        )
        return np.fromiter(ways, float)
