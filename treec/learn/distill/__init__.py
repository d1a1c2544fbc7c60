"""One small tree that imitates a stronger model."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from treec import ir
from treec.arrays import Array, Threads
from treec.errors import TreecError, counted, listed, show
from treec.ir.limits import MAX_BLOCK_DEPTH
from treec.learn import bagging
from treec.learn.assembly import assemble
from treec.learn.distill.lessons import Lessons, make_lessons
from treec.learn.distill.student import Student
from treec.learn.options import OF_THE_SAMPLE
from treec.learn.recipe import Recipe
from treec.learn.rules import RuleWriter
from treec.learn.sample import Sample
from treec.learn.single import make_grower
from treec.learn.summary import Summary, describe
from treec.runtime.evaluator import Evaluator

_TAKEN = frozenset({*OF_THE_SAMPLE, "teacher", "n_trees", "max_leaves", "max_depth", "min_leaf"})
_MOST_LEAVES = 4_096
_FEWEST_LESSONS, _MOST_INVENTED = 30_000, 100_000
_ABOUT_COUNTS = " Until a refit, the counts are what the teacher expects of the training rows."


def train(
    sample: Sample, algorithm: str, given: Mapping[str, Any], threads: Threads
) -> tuple[ir.Model, Summary]:
    options = {"max_leaves": 32, **given}
    _check(sample, options)
    teacher = options["teacher"] if "teacher" in options else _grow_forest(sample, options, threads)
    sample = _in_terms_of(teacher, sample)
    random, n_rows = np.random.RandomState(options.get("seed", 0) % 2**32), sample.n_rows
    evaluator, n_invented = Evaluator(teacher), max(_FEWEST_LESSONS - n_rows, min(n_rows, _MOST_INVENTED))
    lessons = make_lessons(sample, evaluator, n_invented, random, threads.count)
    criterion = "entropy" if sample.outputs[0].labels else "squared_error"
    weight = float(lessons.weights.sum())
    min_leaf = max(options.get("min_leaf", weight / max(n_rows, 200)), float(lessons.weights.min()))
    recipe = Recipe(
        algorithm, criterion, "binary", "learn", "none", min_leaf=min_leaf, min_split=2 * min_leaf
    )
    student = Student(make_grower(sample, recipe, {}, threads), lessons)
    student.learn(options["max_leaves"], options.get("max_depth", MAX_BLOCK_DEPTH))
    tree = student.tree
    tree.weights = tree.weights.round(2 - math.floor(math.log10(min_leaf)))
    rules = RuleWriter(tree, sample.inputs, student.encoded, recipe).write()
    model = assemble(sample, algorithm, options, rules)
    assert model.learner
    model.learner.notes = ir.Notes((_ABOUT_COUNTS,))
    exam = make_lessons(sample, evaluator, _FEWEST_LESSONS // 3, random, threads.count)
    if options.keys() & {"costs", "priors"}:  # the teacher is judged as if it had them too
        exam.decided = tree.targets.cheapest(exam.answers * tree.targets.class_weights)
    agreement, results = _examine(model, sample, exam, threads.count)
    return model, replace(describe(model, sample, results), agreement=agreement)


def _check(sample: Sample, options: Mapping[str, Any]) -> None:
    for name in options:
        if name not in _TAKEN:
            raise TreecError(
                f"The option {show(name)} does not apply to distill. Its tree is sized by "
                '"max_leaves", "max_depth" and "min_leaf".'
            )
        if name in ("costs", "priors", "smoothing") and not sample.outputs[0].labels:
            raise TreecError(f"The option {show(name)} needs a target that is classified.")
    if len(sample.outputs) > 1:
        raise TreecError("distill takes one target. Train a model for each, or use cart.")
    if options["max_leaves"] > _MOST_LEAVES:
        raise TreecError(f'distill makes small trees: "max_leaves" can be {_MOST_LEAVES:,} at most.')
    if "teacher" in options and "n_trees" in options:
        raise TreecError('"n_trees" sizes the forest that stands in for a teacher. Give only one of the two.')


def _grow_forest(sample: Sample, options: Mapping[str, Any], threads: Threads) -> ir.Model:
    """Costs, priors and smoothing are left to the student, so that they count once."""
    plain = [ir.Output(output.name, output.kind, output.labels) for output in sample.outputs]
    own = {name: options[name] for name in ("n_trees", "seed") if name in options}
    return bagging.train(replace(sample, outputs=plain), "forest", own, threads)[0]


def _in_terms_of(teacher: ir.Model, sample: Sample) -> Sample:
    """The student decides among the target's labels, at the teacher's costs unless it has its own."""
    taught, output = teacher.outputs[0], sample.outputs[0]
    if len(teacher.outputs) > 1 or {*map(repr, taught.labels)} != {*map(repr, output.labels)}:
        kinds = (listed(each.labels) or "a number" for each in (taught, output))
        raise TreecError(
            "The teacher must have one output, like the target. It decides {}, and the target is {}. "
            'Check the target, or set the options "task" and "types".'.format(*kinds)
        )
    return replace(sample, outputs=[replace(output, costs=output.costs or taught.costs)])


def _examine(model: ir.Model, sample: Sample, exam: Lessons, threads: int) -> tuple[float, list[str]]:
    decided, output = Evaluator(model).score(exam.table, threads).decided(0), model.outputs[0]
    real, invented = slice(sample.n_rows), slice(sample.n_rows, None)

    def match(wanted: Array, rows: slice) -> float:
        """The share of equal labels, or R²."""
        weights, wanted = exam.weights[rows], wanted[rows]
        if output.labels:
            return float(np.average(decided[rows] == wanted, weights=weights))
        error = np.average((decided[rows] - wanted) ** 2, weights=weights)
        spread = np.average((wanted - np.average(wanted, weights=weights)) ** 2, weights=weights)
        return float(1 - error / spread) if spread else 1.0

    figures = match(exam.decided, real), match(exam.decided, invented), match(sample.targets[0].values, real)
    shown = [f"{figure:.1%}" if output.labels else f"R² {figure:.3f}" for figure in figures]
    return figures[0], [
        f"{counted(len(model.leaves), 'rule')}.",
        f"Agreement with the teacher: {shown[0]} on the training rows, and {shown[1]} on new synthetic rows.",
        f"On the training rows: {'accuracy ' * bool(output.labels)}{shown[2]}.",
    ]
