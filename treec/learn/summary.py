"""What training tells its user."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from treec import ir
from treec.errors import counted, listed, printable
from treec.learn.frontier import Frontier
from treec.learn.grower import Grower
from treec.learn.holdout import Subtree
from treec.learn.inputs import Reading
from treec.learn.recipe import Recipe
from treec.learn.sample import Contents, Sample
from treec.learn.targets import NO_VALUES
from treec.learn.tree import ROOT, Tree

_MOST_LISTED = 60


class ColumnSummary(NamedTuple):
    name: str
    read_as: str
    n_missing: int
    left_out: str  # the reason, or ""
    in_tree: bool


@dataclass(repr=False)
class Summary:
    heading: list[str]
    columns: list[ColumnSummary]
    results: list[str]
    subtrees: list[Subtree]
    out_of_bag: float | None = None  # the accuracy or the RMSE, for bagging and forests
    agreement: float | None = None  # of a distilled tree with its teacher, on the training rows

    def __repr__(self) -> str:
        shown = sorted(self.columns, key=lambda column: not (column.left_out or column.in_tree))[
            :_MOST_LISTED
        ]
        lines = [("column", "read as", "missing", "")] + [
            (
                printable(column.name),
                column.read_as,
                f"{column.n_missing:,}" if column.n_missing else "",
                f"left out: {column.left_out}" if column.left_out else "in the tree" * column.in_tree,
            )
            for column in self.columns
            if column in shown
        ]
        widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
        table = [
            f"  {a:{widths[0]}}  {b:{widths[1]}}  {c:>{widths[2]}}  {d}".rstrip() for a, b, c, d in lines
        ]
        if len(shown) < len(self.columns):
            table.append(f"  and {len(self.columns) - len(shown):,} more")
        return "\n".join([*self.heading, "", *table, "", *self.results])


def summarise(
    model: ir.Model, sample: Contents, tree: Tree, recipe: Recipe, subtrees: list[Subtree], stopped_by: str
) -> Summary:
    size = (
        f"The tree is one leaf: {stopped_by}"
        if stopped_by
        else f"{len(model.leaves):,} rules, depth {tree.depth}."
    )
    results = [
        size,
        *_training_quality(model, sample, tree, recipe),
        *_held_out_quality(model, tree, recipe, subtrees),
    ]
    return replace(describe(model, sample, results), subtrees=subtrees)


def describe(model: ir.Model, sample: Contents, results: list[str]) -> Summary:
    """What any learner says of its table, followed by its own `results`."""
    assert model.learner
    heading = [f"Trained {model.learner.algorithm} on {sample.n_rows:,} rows."]
    for count, lacking in (
        (sample.n_without_target, "no target"),
        (sample.n_without_weight, "a weight of zero"),
    ):
        if count:
            heading.append(f"Left out {count:,} row{'s' * (count > 1)} with {lacking}.")
    for output in model.outputs:
        task = f"classify, as {listed(output.labels)}" if output.labels else "regress"
        heading.append(f"Target {printable(output.name)}: {task}.")
    tested = {declared.name for declared in model.inputs}
    columns = [_describe(reading, reading.name in tested) for reading in sample.readings]
    return Summary(heading, columns, results, [])


def _describe(reading: Reading, in_tree: bool) -> ColumnSummary:
    column = reading.column
    if column is None:
        return ColumnSummary(reading.name, "", 0, reading.left_out, False)
    has_labels = column.labels and column.kind is not ir.Kind.BOOLEAN
    labels = f", {counted(len(column.labels), 'label')}" if has_labels else ""
    labels += f", {reading.n_buckets:,} buckets" * (reading.n_buckets > 0)
    n_missing = int(np.count_nonzero(column.missing())) if reading.n_missing is None else reading.n_missing
    return ColumnSummary(reading.name, f"{column.kind}{labels}", n_missing, reading.left_out, in_tree)


def _training_quality(model: ir.Model, contents: Contents, tree: Tree, recipe: Recipe) -> list[str]:
    """From the tree's own totals, unless rows were shared out in a way that scoring does not repeat."""
    nodes = tree.reachable(ROOT)
    leaves = nodes[~tree.is_split(nodes)]
    shared_out = recipe.spreads_missing and tree.nodes["count"][leaves].sum() > contents.n_rows
    sample = contents if isinstance(contents, Sample) else None
    scores = weights = None
    if sample and sample.weights is not None:
        weights = sample.weights[: sample.n_rows]
    if sample and shared_out:
        from treec.runtime.evaluator import Evaluator

        scores = Evaluator(model).score(sample.table)
    where = "On the training rows" + ", with gaps shared out" * bool(shared_out and not sample)
    lines = []
    for slot, (output, span) in enumerate(zip(model.outputs, tree.targets.spans, strict=True)):
        actual = sample.targets[slot].values[: sample.n_rows] if sample else NO_VALUES
        total = tree.weights[0, span].sum()
        start = f"{printable(output.name)}: " * (len(model.outputs) > 1) + f"{where}:"
        if output.labels:
            decisions = [leaf.decisions[slot] for leaf in model.leaves]
            counts = ((each.value, *pair) for each in decisions for pair in (each.counts or {}).items())
            right = sum(count for decided, label, count in counts if label == decided) / total
            right = np.average(scores.decided(slot) == actual, weights=weights) if scores else right
            commonest = tree.weights[0, span].max() / total
            lines.append(f"{start} accuracy {right:.1%}, against {commonest:.1%} for the commonest class.")
        else:
            mean, variance = tree.means[0, span.start], tree.nodes["impurity"][0] / total
            if len(model.outputs) > 1:
                variance = np.average((actual.astype(float) - mean) ** 2, weights=weights)
            explained = (
                tree.weights[leaves, span.start] * (tree.means[leaves, span.start] - mean) ** 2
            ).sum()
            error = max(variance - explained / total, 0)
            error = np.average((scores.decided(slot) - actual) ** 2, weights=weights) if scores else error
            lines.append(
                f"{start} RMSE {math.sqrt(error):.4g}, R² {1 - error / variance if variance else 1:.3f}."
            )
    return lines


def _held_out_quality(model: ir.Model, tree: Tree, recipe: Recipe, subtrees: list[Subtree]) -> list[str]:
    error = next((subtree.held_out_error for subtree in subtrees if subtree.chosen), None)
    if error is None:
        return []
    output, root = model.outputs[0], tree.nodes[0]
    if recipe.prune == "validation":
        return [f"On the validation rows, which chose its size: {error:.3f} of a single leaf's error."]
    start, per_row = "In the cross-validation that chose its size:", error * root["risk"] / root["weight"]
    if len(model.outputs) > 1 or output.costs or output.class_weights:
        return [f"{start} {error:.3f} of a single leaf's cost."]
    return [
        f"{start} accuracy {1 - per_row:.1%}." if output.labels else f"{start} RMSE {math.sqrt(per_row):.4g}."
    ]


def why_one_leaf(grower: Grower, tree: Tree, root: Frontier, was_split: bool) -> str:
    search = grower.search
    recipe, node = search.recipe, tree.nodes[0]
    size = node["weight"] if recipe.sizes_are_weights else node["count"] / len(search.targets.outputs)
    if not len(search.ordered):
        return "there is no column to split on."
    if node["risk"] == 0:
        return "one decision is already right for every row."
    if recipe.max_depth == 0 or recipe.max_leaves == 1:
        return f"{'max_leaves is 1' if recipe.max_depth else 'max_depth is 0'}."
    if size < recipe.min_split:
        counted = (
            "the table's rows number"
            if size == node["count"] or not recipe.sizes_are_weights
            else "the rows weigh"
        )
        return f"min_split is {recipe.min_split:g}, at min_leaf {recipe.min_leaf:g}, and {counted} {size:g}."
    if was_split or recipe.cp >= 1:
        setting = {"cp": f"cp {recipe.cp:g}", "error": f"confidence {recipe.confidence:g}"}.get(recipe.prune)
        if recipe.prune == "none":
            return "no split that c45 found lowers the errors, whatever prune is."
        pruner = f'prune="{recipe.prune}"' + (f", at {setting}," if setting else "")
        return f'{pruner} removed every split. Try prune="none".'
    tasks = search(tree, root, grower.counts(tree, root)).tasks
    if not (tasks["merit"] > -np.inf).any():
        return f"min_leaf is {recipe.min_leaf:g}, and no split leaves that many rows on each side."
    if recipe.tests_significance and -tasks["merit"].max() > math.log(recipe.alpha_split):
        return f"alpha_split is {recipe.alpha_split:g}, and no column is significant at that level."
    if recipe.max_leaves and recipe.splits != "binary":
        return (
            f"no split that fits max_leaves {recipe.max_leaves} improves the criterion, {recipe.criterion}."
        )
    return f"no split that min_leaf {recipe.min_leaf:g} allows improves the criterion, {recipe.criterion}."
