"""The Metropolis-Hastings steps of one chain: grow, prune, change and swap."""

import math

import numpy as np

from treec.arrays import Array, kernel, kernel_part
from treec.learn.bayes.chance import below, uniform
from treec.learn.bayes.edits import copy, insert, link, pick, remove, settle, swap
from treec.learn.bayes.proposals import draw_cut, draw_labels, find_leaves, shuffle_labels, tabulate, wipe
from treec.learn.bayes.state import LEAF, N_CUTS, NO_CUT, Chain, Posterior

# A change tests another column, or the same one anew; an adjustment starts from the test that is there.
GROW, PRUNE, CHANGE, ADJUST, SWAP, START = range(6)
_MOVES = (GROW, GROW, GROW, PRUNE, PRUNE, PRUNE, CHANGE, CHANGE, ADJUST, SWAP)  # as many grows as prunes


@kernel_part
def _propose(posterior: Posterior, chain: Chain, move: int) -> tuple[int, float]:
    """Shape the trial tree. Gives the node that it differs under, or -1, and the log odds of going back."""
    tree, trial, random = chain.tree, chain.trial, chain.random
    n_nodes, n_columns = tree[0].end, len(posterior.columns)
    n_splits, at, odds = n_nodes // 2, 0, 0.0
    copy(tree, 0, n_nodes, trial, 0)
    if move == START:
        return at, odds
    if move == GROW:
        if n_nodes + 2 > len(tree):
            return -1, odds
        at = below(random, n_nodes)
        insert(tree, trial, at, below(random, 2))
        odds = math.log(2 * n_nodes * n_columns / (n_splits + 2))
    elif n_splits < 1 + (move == SWAP):
        return -1, odds
    elif move == PRUNE:
        leaf = pick(tree, True, below(random, n_splits + 1))
        remove(tree, trial, leaf)
        at, odds = tree[leaf].parent, -math.log(2 * (n_nodes - 2) * n_columns / (n_splits + 1))
    elif move == SWAP:
        child = pick(tree, False, 1 + below(random, n_splits - 1))
        swap(tree, trial, child)
        at = tree[child].parent
    else:
        at = pick(tree, False, below(random, n_splits))
    if move in (GROW, CHANGE):
        split = trial[at]
        split.column, split.cut = below(random, n_columns), NO_CUT
        for word in range(len(split.sides)):
            split.sides[word] = 0
    return at, odds


@kernel_part
def _weigh(posterior: Posterior, chain: Chain, at: int, adjusts: bool, n_kept: int, draws: bool) -> float:
    """Draw a test for the trial's split, or judge that of the tree's as if it had been drawn."""
    tree = chain.trial if draws else chain.tree
    split, first, shift = tree[at], 0, 0
    column = posterior.columns[split.column]
    if column.ordered:
        while N_CUTS << shift < column.choices:
            shift += 1
        if adjusts:  # a window of any fineness, placed at random around the cut
            shift = below(chain.random, shift + 1)
            first = split.cut - (below(chain.random, N_CUTS) << shift)
        else:
            first = 1 + (below(chain.random, 1 << shift) if draws else (split.cut - 1) % (1 << shift))
    elif draws or not adjusts:  # an adjustment is reversed in the same order
        shuffle_labels(chain, column.choices)
    find_leaves(posterior.codes, chain.rows, tree, at, chain.reached)
    tabulate(posterior, chain, tree, at, first, shift)
    if column.ordered:
        found = draw_cut(posterior, chain, tree, at, first, shift, draws)
    else:
        found = draw_labels(posterior, chain, tree, at, n_kept, draws)
    wipe(chain.cells, tree, at, N_CUTS + 2 if column.ordered else column.choices)
    return found


@kernel_part
def _scores(tree: Array, at: int, with_splits: bool) -> float:
    found = 0.0
    for node in tree[at : tree[at].end]:
        found += node.score if with_splits or node.column == LEAF else 0.0
    return found


@kernel
def advance(posterior: Posterior, chain: Chain, n_steps: int, restart: bool, accepted: Array) -> None:
    """With `restart`, the root has been given other rows. `accepted` counts the moves by kind."""
    tree, trial = chain.tree, chain.trial
    prior = link(posterior, tree, tree[0].end)
    for step in range(-int(restart), n_steps):
        move = START if step < 0 else _MOVES[below(chain.random, len(_MOVES))]
        at, odds = _propose(posterior, chain, move)
        if at < 0:
            continue
        n_nodes = tree[0].end + 2 * (int(move == GROW) - int(move == PRUNE))
        trial_prior, start, stop = link(posterior, trial, n_nodes), tree[at].start, tree[at].stop
        if trial_prior == -np.inf:
            continue
        needed = math.log(uniform(chain.random)) + prior - trial_prior - odds
        draws, n_kept = move in (GROW, CHANGE, ADJUST), 0
        is_sure = move == START or (move == ADJUST and tree[at].cut != NO_CUT)  # the latter is a Gibbs step
        if move == ADJUST and not is_sure:
            n_kept = below(chain.random, posterior.columns[tree[at].column].choices)
        # A test is drawn before the rows are sent down, since few are accepted. The likelihood at hand is a
        # floor to what the way back will weigh, so that most moves are rejected without working that out.
        old, new = _scores(tree, at, False), 0.0
        for stage in range(4):
            if stage == (3 if draws else 1):
                settled = settle(posterior, chain, at, start, stop)
                new = new if draws and settled > -np.inf else settled
            elif (stage == 0 and draws) or (stage == 2 and PRUNE <= move <= ADJUST and not is_sure):
                weighed = _weigh(posterior, chain, at, move == ADJUST, n_kept, stage == 0)
                old, new = (weighed, new) if stage else (old, weighed)
            else:
                continue
            if not (new > -np.inf if is_sure else new - old > needed):
                break
        else:
            accepted[move] += 1
            prior = trial_prior
            copy(trial, 0, n_nodes, tree, 0)
            copy(chain.trial_rows, start, stop, chain.rows, start)
            chain.log_posteriors[0] = prior + _scores(tree, 0, True)
            if move == START or chain.log_posteriors[0] > chain.log_posteriors[1] + 1e-9:
                chain.log_posteriors[1] = chain.log_posteriors[0]
                copy(tree, 0, n_nodes, chain.best, 0)
