"""A plain value from a region, to show a person."""

import math
from collections.abc import Iterator

from treec import ir
from treec.ir.schema import value_at
from treec.passes.probes import unseen_labels
from treec.passes.regions import Region, after, last_code


def example_value(declared: ir.Input, region: Region) -> ir.Value | None:
    """None only if the region holds nothing but "missing"."""
    if not region.has_values:
        return None
    if declared.labels:
        code = region.codes(last_code(declared))[0]
        return declared.labels[code] if code < len(declared.labels) else unseen_labels(declared)[0]
    return value_at(declared.kind, next(filter(region.holds, _positions(declared, region))))


def _positions(declared: ir.Input, region: Region) -> Iterator[float]:
    """Round values near the region's edges first; the edges themselves always serve."""
    edges = [position for cut in region.cuts[:6] for position in (cut, after(declared, cut))]
    if declared.kind is ir.Kind.NUMBER:
        finite = list(filter(math.isfinite, edges))
        for digits in range(7):
            yield from (round(edge + step * 10.0**-digits, digits) for step in (0, 1, -1) for edge in finite)
    elif declared.kind is not ir.Kind.INTEGER:
        edges = [edge for edge in edges if _in_recent_centuries(declared, edge)] + [0] + edges
        if declared.kind is ir.Kind.TIMESTAMP:
            yield from ((edge // 10**6 + step) * 10**6 for step in (0, 1) for edge in edges)
    yield from (*edges, 0)


def _in_recent_centuries(declared: ir.Input, position: float) -> bool:
    """The ends of the calendar are edges too, and make poor examples."""
    return abs(position) < (100_000 if declared.kind is ir.Kind.DATE else 10**16)
