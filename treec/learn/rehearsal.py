"""With an empty Numba cache, a second process compiles the kernels that training needs last.

Numba compiles one kernel at a time in a process, but processes share its cache.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from treec import ir
from treec.arrays import Threads, awaits_caching
from treec.collector import collector_paused
from treec.learn import tasks
from treec.learn.choice import choose
from treec.learn.complexity import nest
from treec.learn.criteria import worth
from treec.learn.encoding import Encoded
from treec.learn.frontier import Frontier
from treec.learn.partition import partition
from treec.learn.pessimistic import Pruner, collapse
from treec.learn.recipe import make_recipe
from treec.learn.routes import fill_routes
from treec.learn.search import NO_LABELS, Found, Search
from treec.learn.targets import NO_VALUES, Targets
from treec.learn.tree import Tree


@contextmanager
def compiling_aside(algorithm: str, threads: int | None) -> Iterator[None]:
    """For the command line only: in a program that embeds Python, `sys.executable` may be anything."""
    if Threads(threads).count == 1 or not awaits_caching(worth):
        yield
        return
    command = [sys.executable, "-P", "-m", __name__, "c45" if algorithm in ("c45", "boost") else "cart"]
    nothing = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing) as helper:
        try:
            yield
        finally:
            helper.kill()


def rehearse(algorithm: str) -> None:
    """Part two rows by a split that is taken as found, and prune it."""
    recipe, rows = make_recipe(algorithm, {}, [True]), np.arange(2, dtype=np.uint32)
    targets = Targets([ir.Output("y", ir.Kind.BOOLEAN, (False, True))], [], NO_VALUES)
    encoded = Encoded([], 2, rows[None] + 1, np.array([3]), np.array([True]))
    search, tree = Search(recipe, encoded, targets, np.zeros(1, np.int8), Threads(1)), Tree(targets)
    root = Frontier(tree.add_nodes(1), np.array([0]), np.array([2]), rows, rows.copy(), NO_VALUES, NO_VALUES)
    tree.weights[0] = tree.nodes["weight"] = 1
    grid = tasks.posed(search.blank_questions(), root)
    grid["merit"], grid["n_branches"], grid["cut"], grid["above"] = 2, 2, 1, 2
    chosen = choose(search, tree, grid, None)
    fill_routes(tree, tree.new_routes(1), chosen, Found(grid, *NO_LABELS))
    tree.add_children(root.nodes)
    partition(tree, encoded.codes, root)
    if recipe.prunes_by_complexity:
        nest(tree, root.nodes, False)
    else:
        collapse(tree, root.nodes, True)
        Pruner(tree, encoded.codes, recipe).prune(root)


if __name__ == "__main__":
    with collector_paused():
        rehearse(sys.argv[1])
