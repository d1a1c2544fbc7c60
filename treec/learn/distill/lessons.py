"""The rows that a student learns from: the real ones, then invented ones, with the teacher's answers."""

from dataclasses import dataclass

import numpy as np

from treec import ir
from treec.arrays import Array
from treec.data.table import Table
from treec.learn.sample import Sample
from treec.runtime.evaluator import Evaluator

_SWAPPED = 0.3  # the share of an invented row's cells that come from other rows
_N_BANDS = 5  # of a numeric target, which stand in for classes


@dataclass
class Lessons:
    table: Table
    sources: dict[str, Array]  # per column and lesson, the real row that its value comes from
    weights: Array  # they add up to those of the real rows
    answers: Array  # per lesson: the probabilities, or the number
    decided: Array  # per lesson: the label's code, or the number


def make_lessons(
    sample: Sample, teacher: Evaluator, n_invented: int, random: np.random.RandomState, threads: int
) -> Lessons:
    n_rows, taught, labels = sample.n_rows, teacher.model.outputs[0], sample.outputs[0].labels
    bases = np.concatenate([np.arange(n_rows), random.randint(n_rows, size=n_invented, dtype=np.int64)])
    # Half of the invented rows borrow from any row, and show where the teacher's boundaries run. The others
    # borrow within their class, and stay where real rows are.
    donors, low, high = _classmates(sample, bases)
    low[::2], high[::2] = 0, n_rows
    sources = {}
    for name in _names(sample, teacher.model):
        swapped = n_rows + np.flatnonzero(random.random_sample(n_invented) < _SWAPPED)
        sources[name] = bases.astype(np.uint32)
        sources[name][swapped] = donors[random.randint(low[swapped], high[swapped], dtype=np.int64)]
    table = sample.table.recombined(sources, bases)
    scores = teacher.score(table, threads)
    decided = scores.decided(0)
    if labels:
        places = np.array([taught.codes[label] for label in labels])
        answers, decided = scores.probabilities(0)[:, places], np.argsort(places)[decided]
    else:
        answers = decided[:, None]
    own = np.ones(n_rows) if sample.weights is None else sample.weights
    return Lessons(table, sources, own[bases] * (own.sum() / own[bases].sum()), answers, decided)


def _classmates(sample: Sample, rows: Array) -> tuple[Array, Array, Array]:
    """All rows in order of class, and where the class of each of `rows` starts and ends among them."""
    classes = sample.targets[0].values
    if not sample.outputs[0].labels:
        classes = np.searchsorted(np.sort(classes), classes) * _N_BANDS // len(classes)
    order = np.argsort(classes, kind="stable")
    starts, ends = (np.searchsorted(classes[order], classes, side) for side in ("left", "right"))
    return order, starts[rows], ends[rows]


def _names(sample: Sample, teacher: ir.Model) -> list[str]:
    declared = [*sample.inputs, *teacher.used_inputs]
    return list(dict.fromkeys(sample.table.spelling_of(each.name) for each in declared))
