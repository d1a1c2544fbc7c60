"""Write a sampled tree as rules, through the records that every learner's trees have."""

from typing import NamedTuple

import numpy as np

from treec.arrays import Array
from treec.learn.bayes.chains import Walker
from treec.learn.bayes.state import LEAF
from treec.learn.encoding import MISSING, Encoded
from treec.learn.frontier import Frontier, summarise
from treec.learn.targets import Targets
from treec.learn.tree import ROUTE, UNDECIDED, Tree


class Converter(NamedTuple):
    walker: Walker
    encoded: Encoded
    places: list[int]  # of the sampler's columns among the encoded ones
    targets: Targets

    def __call__(self, sampled: Array) -> Tree:
        self.walker.start(np.arange(len(self.walker.posterior.rows)), sampled)
        nodes, rows = self.walker.tree, self.walker.chain.rows
        splits = np.flatnonzero(nodes["column"] != LEAF)
        seconds = nodes["end"][splits + 1]
        tree, ids = Tree(self.targets), np.zeros(len(nodes), np.int64)
        tree.add_nodes(1)
        ids[splits + 1], ids[seconds] = tree.add_nodes(2 * len(splits)).reshape(-1, 2).T
        starts, stops = nodes["start"].copy(), nodes["stop"].copy()
        summarise(tree, Frontier(ids, starts, stops, *self.targets.items(rows)))
        routes = np.zeros(len(splits), ROUTE)
        for at, (split, second) in enumerate(zip(nodes[splits], nodes[seconds], strict=True)):
            place = self.places[split["column"]]
            codes = self.encoded.codes[place, rows[split["start"] : split["stop"]]]
            routes[at] = self._route(tree, place, np.split(codes, [second["start"] - split["start"]]))
        parents, weights = ids[splits], tree.nodes["weight"]
        tree.set_routes(parents, routes, np.ones(len(splits), np.int64))
        tree.nodes["n_children"][parents], tree.nodes["first_child"][parents] = 2, ids[splits + 1]
        tree.nodes["fallback"][parents] = weights[ids[seconds]] > weights[ids[splits + 1]]
        return tree

    def _route(self, tree: Tree, place: int, sides: list[Array]) -> tuple[int, ...]:
        """From the codes that each branch got. What the rows leave open is settled as in CART."""
        ordered = self.encoded.ordered[place]
        missing = next((side for side, codes in enumerate(sides) if codes.min() == MISSING), UNDECIDED)
        if not ordered:
            pieces = [(code, side) for side, codes in enumerate(sides) for code in np.unique(codes).tolist()]
        elif sides[1].max() == MISSING:
            pieces = [(MISSING, 1), (sides[0].min(), 0)]
        else:
            pieces = [(sides[0].max(), 0), (sides[1][sides[1] != MISSING].min(), 1)]
        first = tree.add_pieces(*np.array(sorted(pieces)).T)
        return place, first, len(pieces), missing, int(ordered)
