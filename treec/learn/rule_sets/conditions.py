"""A tree's paths as conditions that can be dropped one at a time, and the way back to written rules."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treec import ir
from treec.arrays import Array
from treec.data.column import Column
from treec.ir import Kind, Op
from treec.ir.schema import value_at
from treec.ir.validate import make_join
from treec.passes.graft import rebuild
from treec.passes.lower import Translator
from treec.passes.lowered import Test
from treec.passes.regions import EVERYTHING, MISSING, Region


class Condition(NamedTuple):
    """One bound on an ordered input, or one set of labels."""

    input: int
    region: Region


def plain(tree: ir.Model) -> ir.Model:
    """Without surrogates or blends. The rows that they would place take the heaviest branch."""

    def change(_: ir.Node, node: ir.Node) -> ir.Node:
        if isinstance(node, ir.Leaf):
            return node
        return ir.Choice(tuple(ir.Arm(_primary(arm.condition), arm.child) for arm in node.arms))

    return replace(tree, body=rebuild(tree.root, change))


def _primary(condition: ir.Condition | None) -> ir.Condition | None:
    return condition.parts[0] if isinstance(condition, ir.FirstKnown) else condition


def paths(model: ir.Model) -> Iterator[list[Condition]]:
    """For each rule of a `plain` trained tree, in file order."""
    translate = Translator(model.inputs)
    stack: list[tuple[ir.Node, dict[int, Region]]] = [(model.root, {})]
    while stack:
        node, rest = stack.pop()
        if isinstance(node, ir.Leaf):
            yield [
                Condition(place, part)
                for place, region in rest.items()
                for part in _parts(model.inputs[place], region)
            ]
            continue
        ways = []
        for arm in node.arms[:-1]:
            test = translate(arm.condition)
            assert isinstance(test, Test)
            left = rest.get(test.input, EVERYTHING)
            ways.append((arm.child, {**rest, test.input: left & test.region}))
            rest = {**rest, test.input: left & ~test.region}
        stack += [(node.arms[-1].child, rest), *reversed(ways)]


def _parts(declared: ir.Input, region: Region) -> list[Region]:
    if declared.labels:  # where unknown labels go follows from how the condition is written
        region = region._replace(cuts=tuple(cut for cut in region.cuts if cut < len(declared.labels) - 1))
    if _is_ordered(declared) and len(region.cuts) == 2:
        return [
            Region((cut,), low, region.missing) for cut, low in zip(region.cuts, (False, True), strict=True)
        ]
    return [] if region == EVERYTHING else [region]


def _is_ordered(declared: ir.Input) -> bool:
    return declared.kind not in (Kind.CATEGORY, Kind.BOOLEAN)


def holds(region: Region, column: Column, missing: Array) -> Array:
    if column.labels:
        table = np.zeros(len(column.labels), bool)
        table[region.codes(len(table) - 1)] = True
        inside = table.take(column.values, mode="clip")
    else:
        inside = np.full(len(missing), region.low)
        for cut in region.cuts:
            inside ^= column.values > (np.float64(cut) if column.values.dtype.kind == "f" else cut)
    found: Array = inside | missing if region.missing else inside & ~missing
    return found


def write(inputs: Sequence[ir.Input], conditions: list[Condition], with_gaps: Container[int]) -> ir.Condition:
    """Missing values are let in only for the inputs `with_gaps`."""
    parts: list[ir.Condition] = []
    for place in dict.fromkeys(condition.input for condition in conditions):
        regions = [condition.region for condition in conditions if condition.input == place]
        tests = [_comparison(inputs[place], region) for region in regions]
        if regions[0].missing and regions[0] != MISSING and place in with_gaps:
            parts.append(make_join(False, [make_join(True, tests), _comparison(inputs[place], MISSING)]))
        else:
            parts += tests
    return make_join(True, parts)


def _comparison(declared: ir.Input, region: Region) -> ir.Comparison:
    if not region.cuts:
        return ir.Comparison(declared.name, Op.NOT_MISSING if region.low else Op.MISSING)
    if _is_ordered(declared):
        [cut] = region.cuts
        value = declared.labels[int(cut)] if declared.labels else value_at(declared.kind, cut)
        return ir.Comparison(declared.name, Op.LE if region.low else Op.GT, (value,))
    inside, outside = (
        tuple(declared.labels[code] for code in side.codes(len(declared.labels) - 1))
        for side in (region, ~region)
    )
    if len(inside) <= len(outside):
        return ir.Comparison(declared.name, Op.EQ if len(inside) == 1 else Op.IN, inside)
    return ir.Comparison(declared.name, Op.NE if len(outside) == 1 else Op.NOT_IN, outside)
