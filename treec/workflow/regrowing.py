"""Grow one rule or block anew, from the rows that reach it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treec import ir
from treec.arrays import Array
from treec.data.table import Table
from treec.errors import TreecError, listed, show
from treec.ir.validate_blends import check_blends
from treec.learn import training
from treec.learn.options import names
from treec.passes.graft import find_site, graft
from treec.passes.spaces import TooComplexError
from treec.workflow.checking import TOO_COMPLEX
from treec.workflow.refitting import Batch, RefitReport, policy_rules


def regrow(
    model: ir.Model, table: Table, rules: Sequence[str], target: str | None, options: Mapping[str, Any]
) -> tuple[ir.Model, RefitReport]:
    site = find_site(model, rules)
    old = [leaf.id for leaf in ir.leaves(site.part)]
    unnamed = policy_rules(model) - set(rules)
    if policy := [rule for rule in old if rule in unnamed]:
        raise TreecError(
            f"The block that holds {listed(rules)} also holds {listed(policy)}, written by hand. Regrow a "
            "smaller part, or name those rules too."
        )
    batch = Batch(model, table, target, options.get("weights"))
    rows, weights = _reaching(batch, site.node, site.start)
    if not len(rows):
        raise TreecError(f"No row of {table.source} reaches {listed(old)}, so there is nothing to grow from.")
    settings = {**(model.learner.options if model.learner else {}), "first_split": None, **options}
    algorithm = settings.pop("algorithm", model.learner.algorithm if model.learner else "cart")
    if model.learner and algorithm != model.learner.algorithm:
        settings = {
            name: settings.get(name)
            for name in ("columns", "exclude", "types", *options.keys() - {"algorithm"})
        }
    unused = [batch.weighted_by] * isinstance(batch.weighted_by, str) + [
        output.name for output in model.outputs
    ]
    excluded = [*names(settings.get("exclude") or []), *unused]
    settings["exclude"] = [
        name for name in excluded if name in table.names and name not in [o.name for o in batch.outputs]
    ]
    settings["weights"] = None if (weights == 1).all() else weights
    grown, _ = training.train(
        table.take(rows.tolist()),
        [output.name for output in batch.outputs],
        algorithm,
        replace(model, outputs=batch.outputs),
        **{name: value for name, value in settings.items() if value is not None},
    )
    batch.report.rows = len(rows)
    if len(old) == len(grown.leaves) == 1:
        batch.report.remarks.append(
            f"{show(old[0])} is unchanged: no split is worth making. Try --prune none or a lower --min-leaf."
        )
        return model, batch.report
    try:
        result, batch.report.added = graft(model, site, grown)
    except TooComplexError:
        raise TreecError(
            f"The conditions around {listed(old)} overlap in too many ways. {TOO_COMPLEX}"
        ) from None
    check_blends(result)
    batch.report.removed = old
    if result.expectations != model.expectations:
        batch.report.remarks.append('The "expect" lines that named a replaced rule now name its decision.')
    return result, batch.report


def _reaching(batch: Batch, node: ir.Node, start: int) -> tuple[Array, Array]:
    goal = node.arms[start] if isinstance(node, ir.Choice) and start else node
    rows, weights = next((rows, weights) for place, rows, weights in batch.arrivals if place is goal)
    order = np.argsort(rows, kind="stable")
    return rows[order], weights[order]
