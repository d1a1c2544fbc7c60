"""Run the chains, and make a model of their best tree or of their average."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from dataclasses import replace
from threading import Event
from typing import Any

import numpy as np

from treec import ir, progress
from treec.arrays import Array, Threads
from treec.errors import counted
from treec.learn.assembly import assemble
from treec.learn.bayes.chains import Run, Walker, run_chain
from treec.learn.bayes.intervals import add_intervals
from treec.learn.bayes.posterior import state_posterior
from treec.learn.bayes.settings import settle_options, with_leaf_prior
from treec.learn.bayes.state import Posterior
from treec.learn.bayes.writing import Converter
from treec.learn.encoding import encode
from treec.learn.recipe import Recipe
from treec.learn.rules import RuleWriter
from treec.learn.sample import Sample
from treec.learn.summary import Summary, describe, summarise
from treec.learn.targets import NO_VALUES, Targets
from treec.passes.traces import Traces, write_traces

_TRACE_POINTS = 41
_MOST_TRACED = 8


def train(
    sample: Sample, algorithm: str, given: Mapping[str, Any], threads: Threads
) -> tuple[ir.Model, Summary]:
    options, recipe = settle_options(sample, given)
    sample = replace(sample, outputs=[with_leaf_prior(sample.outputs[0])])
    encoded = encode(sample.columns, sample.n_rows, threads)
    encoded.remembered = {}
    posterior, places = state_posterior(sample, encoded, recipe, options)
    runs = _run_chains(posterior, options, threads)
    targets = Targets(sample.outputs, sample.targets, NO_VALUES if sample.weights is None else sample.weights)
    convert = Converter(Walker(posterior, 0), encoded, places, targets)
    if options.get("average"):
        ensemble = _average(
            runs, lambda draw: RuleWriter(convert(draw), sample.inputs, encoded, recipe).rules(0)
        )
        model = assemble(sample, algorithm, options, ensemble)
        size = (
            f"{counted(len(ensemble.members), 'different tree')} among {counted(options['n_trees'], 'draw')}"
        )
        summary = describe(model, sample, [f"{size}, with {counted(len(model.leaves), 'rule')} in all."])
    else:
        tree = convert(max(runs, key=lambda run: round(run.best_log_posterior, 6)).best)
        model = assemble(sample, algorithm, options, RuleWriter(tree, sample.inputs, encoded, recipe).write())
        add_intervals(model, sample, options["credible_level"])
        stopped_by = _why_one_leaf(posterior, recipe) if len(model.leaves) == 1 else ""
        summary = summarise(model, sample, tree, recipe, [], stopped_by)
    summary.results += _about_search(runs, sample, posterior, recipe)
    traced = runs[:_MOST_TRACED]
    traces = Traces(options["steps"], [run.log_posteriors for run in traced], [run.sizes for run in traced])
    return replace(model, notes={"end": write_traces(traces)}), summary


def _run_chains(posterior: Posterior, options: Mapping[str, Any], threads: Threads) -> list[Run]:
    n_chains, n_steps, n_draws = options["chains"], options["steps"], options.get("n_trees", 0)
    traced = [n_steps * point // (_TRACE_POINTS - 1) for point in range(_TRACE_POINTS)]

    is_over = Event()

    def report(amount: float) -> None:
        if is_over.is_set():  # after Ctrl-C, the program could not end before its threads
            raise CancelledError
        advance(amount)

    def run(number: int) -> Run:
        own = len(range(number, n_draws, n_chains))
        drawn = [n_steps * draw // own for draw in range(1, own + 1)]
        return run_chain(Walker(posterior, options.get("seed", 0), number), n_steps, traced, drawn, report)

    with progress.task("Sampling trees", 2 * n_chains * n_steps) as advance:
        try:
            return threads.each(run, range(n_chains))
        finally:
            is_over.set()


def _average(runs: list[Run], write: Callable[[Array], ir.Node]) -> ir.Ensemble:
    """A tree that was drawn several times stands once, with that weight."""
    alike: dict[tuple[int, ...], list[ir.Member]] = {}
    members: list[ir.Member] = []
    for draw in (draw for run in runs for draw in run.draws):
        root = write(draw)
        others = alike.setdefault(tuple(np.sort(draw["stop"] - draw["start"]).tolist()), [])
        if same := next((member for member in others if member.root == root), None):
            same.weight += 1
        else:
            others.append(ir.Member(f"T{len(members) + 1}", root))
            members.append(others[-1])
    return ir.Ensemble(ir.Method.AVERAGE, tuple(members))


def _why_one_leaf(posterior: Posterior, recipe: Recipe) -> str:
    size = posterior.rows["weight"].sum()
    if not len(posterior.columns):
        return "there is no column to split on."
    if recipe.max_depth == 0 or recipe.max_leaves == 1:
        return f"{'max_leaves is 1' if recipe.max_depth else 'max_depth is 0'}."
    if size < max(posterior.min_split, 2 * posterior.min_leaf):
        return (
            f"min_split is {recipe.min_split:g}, min_leaf {recipe.min_leaf:g}, and the rows weigh {size:g}."
        )
    return "no tree that the chains met is more probable."


def _about_search(runs: list[Run], sample: Sample, posterior: Posterior, recipe: Recipe) -> list[str]:
    bests = sorted(run.best_log_posterior for run in runs)
    n_near = sum(best >= bests[-1] - 3 for best in bests)
    lines = [
        f"The best log posterior is {bests[-1]:,.1f}. "
        f"{n_near} of {counted(len(runs), 'chain')} came within 3 of it."
    ]
    if sample.weights is not None:
        lines.append(f"Weights count as numbers of rows: {sample.weights.sum():,.10g} in all.")
    most = len(posterior.size_prior) - 1
    if most < min(recipe.max_leaves or math.inf, sample.n_rows) and any(most in run.sizes for run in runs):
        lines.append(f"A chain reached {counted(most, 'rule')}, the most that there is room for.")
    return lines
