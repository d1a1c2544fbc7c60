"""Put the inputs of two models on shared axes, however each declares them."""

import math
from datetime import datetime, timedelta

from treec import ir
from treec.errors import TreecError, show
from treec.ir import Kind
from treec.passes.blocks import Translate
from treec.passes.lower import Translator
from treec.passes.lowered import Guard, Test, join
from treec.passes.regions import EVERYTHING, NOTHING, PRESENT, Region, last_code, points

_DAY = timedelta(days=1) // timedelta(microseconds=1)
_NUMBERS = {Kind.INTEGER, Kind.NUMBER}


def shared_inputs(old: ir.Model, new: ir.Model) -> tuple[ir.Input, ...]:
    """Every input that either model reads, declared so as to tell apart all that either does."""
    shared = {declared.name: declared for declared in old.used_inputs}
    for declared in new.used_inputs:
        shared[declared.name] = _widest(shared.get(declared.name, declared), declared)
    return tuple(shared.values())


def _widest(old: ir.Input, new: ir.Input) -> ir.Input:
    markers = tuple(marker for marker in old.markers if marker in new.markers)
    if old.labels and new.labels and old.label_type is new.label_type:
        known = (*old.labels, *new.labels, *old.markers, *new.markers)
        labels = tuple(label for label in dict.fromkeys(known) if label not in markers)
        return ir.Input(old.name, Kind.CATEGORY, labels, markers=markers)  # type: ignore[arg-type]
    kinds = {Kind.INTEGER if side.labels and side.label_type is int else side.kind for side in (old, new)}
    if kinds <= _NUMBERS:
        return ir.Input(old.name, Kind.NUMBER if Kind.NUMBER in kinds else Kind.INTEGER, markers=markers)
    if kinds <= {Kind.DATE, Kind.TIMESTAMP}:
        return ir.Input(old.name, Kind.TIMESTAMP if Kind.TIMESTAMP in kinds else Kind.DATE, markers=markers)
    raise TreecError(
        f"The two models read {show(old.name)} as different types, so no row suits both. "
        "Declare it alike in both."
    )


def shared_translator(model: ir.Model, inputs: tuple[ir.Input, ...]) -> Translate:
    translate = Translator(model.used_inputs)
    indexes = {declared.name: index for index, declared in enumerate(inputs)}
    alike = [_axis(own) == _axis(inputs[indexes[own.name]]) for own in model.used_inputs]

    def move(guard: Guard | bool) -> Guard | bool:
        if isinstance(guard, bool):
            return guard
        if not isinstance(guard, Test):
            return join(guard.every, map(move, guard.parts))
        own = model.used_inputs[guard.input]
        region = (
            guard.region if alike[guard.input] else _on_axis(guard.region, own, inputs[indexes[own.name]])
        )
        return region == EVERYTHING if region in (EVERYTHING, NOTHING) else Test(indexes[own.name], region)

    return lambda condition: move(translate(condition))


def _axis(declared: ir.Input) -> object:
    return declared.labels or declared.kind, declared.markers


def _on_axis(region: Region, own: ir.Input, shared: ir.Input) -> Region:
    moved = _stretched(region, own, shared)
    markers = [marker for marker in own.markers if marker not in shared.markers]
    if own.kind is Kind.DATE:
        gaps = _stretched(points(own, map(own.position, markers)), own, shared)
    else:
        gaps = points(shared, map(shared.position, markers))
    return moved | gaps if region.missing else moved & ~gaps


def _stretched(region: Region, own: ir.Input, shared: ir.Input) -> Region:
    if own.labels:
        last = last_code(own)
        others = last == len(own.labels) and region.holds(last)
        labels = [own.labels[code] for code in (~region if others else region).codes(last)]
        listed = points(shared, map(shared.position, labels))
        return (~listed & PRESENT if others else listed)._replace(missing=region.missing)
    if own.kind is shared.kind:
        return region
    if own.kind is Kind.DATE:
        return region._replace(cuts=tuple((cut + 1) * _DAY - 1 for cut in region.cuts))
    cuts: set[float] = set()
    for cut in region.cuts:  # past 2**53, several integers lie between neighbouring doubles
        cuts ^= {float(cut) if float(cut) <= cut else math.nextafter(cut, -math.inf)}
    return region._replace(cuts=tuple(sorted(cuts)))


def own_row(model: ir.Model, row: dict[str, ir.Value | None]) -> dict[str, ir.Value | None]:
    """A row of the shared inputs as one model reads it."""
    dates = {declared.name for declared in model.inputs if declared.kind is Kind.DATE}
    return {
        name: value.date() if name in dates and isinstance(value, datetime) else value
        for name, value in row.items()
    }
