"""Run one chain from a single leaf, and keep what is wanted of it."""

from typing import NamedTuple

import numpy as np

from treec.arrays import Array
from treec.learn.bayes.posterior import cell_shape
from treec.learn.bayes.sampler import START, advance
from treec.learn.bayes.state import LEAF, MOST_LABELS, NODE, Chain, Posterior
from treec.progress import Advance

_FIRST_ROWS = 100
_GROWTH = 1.3
_NODES_PER_WALK = 20
_MOST_CELLS_AT_ONCE = 2**25  # steps times rows, so that Ctrl-C and the progress bar are not kept waiting


class Walker:
    """A chain with the room that it needs."""

    def __init__(self, posterior: Posterior, seed: int, number: int = 0) -> None:
        n_rows, n_nodes = len(posterior.rows), 2 * len(posterior.size_prior) - 3
        n_buckets, n_sums = cell_shape(posterior.columns, posterior.leaf_prior)
        self.posterior, self.accepted = posterior, np.zeros(START + 1, np.int64)
        self.random = np.random.RandomState([seed % 2**32, number])
        self.chain = Chain(
            random=self.random.randint(2**63, size=1, dtype=np.uint64),
            tree=np.zeros(n_nodes, NODE),
            best=np.zeros(n_nodes, NODE),
            log_posteriors=np.zeros(2),
            rows=np.zeros(n_rows, np.uint32),
            trial=np.zeros(n_nodes, NODE),
            trial_rows=np.zeros(n_rows, np.uint32),
            reached=np.zeros((2, n_rows), np.uint32),
            cells=np.zeros((n_nodes, n_buckets, n_sums)),
            sums=np.zeros((n_nodes, n_sums)),
            odds=np.zeros(MOST_LABELS),
            labels=np.zeros(MOST_LABELS, np.int64),
        )
        self.chain.tree["column"][0], self.chain.tree["end"][0] = LEAF, 1

    @property
    def tree(self) -> Array:
        return _in_use(self.chain.tree)

    def start(self, rows: Array, tree: Array | None = None) -> None:
        """Go on with these rows, which must include those that the tree was found on."""
        if tree is not None:
            self.chain.tree[: len(tree)] = tree
        self.chain.rows[: len(rows)], self.chain.tree["stop"][0] = rows, len(rows)
        advance(self.posterior, self.chain, 0, True, self.accepted)

    def walk(self, n_steps: int) -> None:
        advance(self.posterior, self.chain, n_steps * bool(len(self.posterior.columns)), False, self.accepted)


class Run(NamedTuple):
    best: Array
    best_log_posterior: float
    log_posteriors: list[float]  # the trace
    sizes: list[int]
    draws: list[Array]


def run_chain(walker: Walker, n_steps: int, traced: list[int], drawn: list[int], report: Advance) -> Run:
    """Warm up for `n_steps`, and walk as many. `traced` and `drawn` are steps of the walk."""
    n_rows = len(walker.posterior.rows)

    def walk(count: int, times: int = 1) -> None:
        at_once = max(_MOST_CELLS_AT_ONCE // n_rows, 1)
        for done in range(0, count, at_once):
            walker.walk(times * min(at_once, count - done))
            report(min(at_once, count - done))

    # On many rows a chain can never undo its first splits. So it starts on a few, where it moves freely
    # and cheaply, and takes in the rest by stages.
    order, stages = walker.random.permutation(n_rows), [n_rows]
    while stages[-1] > _FIRST_ROWS:
        stages.append(int(stages[-1] / _GROWTH))
    for size in reversed(stages):
        walker.start(np.sort(order[:size]))
        # A step costs less in a larger tree, and each leaf needs its share of them.
        walk(n_steps // len(stages), 1 + len(walker.tree) // _NODES_PER_WALK)
    log_posteriors, sizes, draws, done = [], [], [], 0
    for step in sorted({*traced, *drawn, n_steps}):
        walk(step - done)
        done = step
        draws += [walker.tree] * drawn.count(step)
        log_posteriors += [float(walker.chain.log_posteriors[0])] * traced.count(step)
        sizes += [len(walker.tree) // 2 + 1] * traced.count(step)
    return Run(
        _in_use(walker.chain.best), float(walker.chain.log_posteriors[1]), log_posteriors, sizes, draws
    )


def _in_use(nodes: Array) -> Array:
    return nodes[: nodes["end"][0]].copy()
