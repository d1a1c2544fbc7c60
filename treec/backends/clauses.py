"""A region as the comparisons that a person would write, in no particular language."""

import math
from datetime import date, datetime, timedelta
from typing import NamedTuple

from treec.ir import Input, Kind, Op, Value
from treec.ir.schema import value_at
from treec.passes.regions import Region, after, last_code


class Clause(NamedTuple):
    op: Op  # an order comparison, IN or NOT_IN; each is false of a missing value
    values: tuple[Value, ...]


def clauses(declared: Input, region: Region) -> list[list[Clause]]:
    """Alternatives, each a list of clauses that must all hold, for the present values of a region.

    No alternative means no value, and an alternative without clauses means every value.
    """
    if not region.cuts:
        return [[]] if region.low else []
    if declared.labels:
        return [[_listing(declared, region)]]
    if len(region.cuts) == 1:
        return [[_bound(declared, region.cuts[0], region.low)]]
    if region.low and region.high:
        gaps = (~region).spans()
        if len(excluded := _single_values(declared, gaps)) == len(gaps):
            return [[Clause(Op.NOT_IN, tuple(excluded.values()))]]
    singles = _single_values(declared, spans := region.spans())
    ranges = [
        [
            _bound(declared, cut, upper)
            for upper, cut in zip((False, True), span, strict=True)
            if cut is not None
        ]
        for span in spans
        if span[1] not in singles
    ]
    return [[Clause(Op.IN, tuple(singles.values()))], *ranges] if singles else ranges


def _listing(declared: Input, region: Region) -> Clause:
    last = last_code(declared)
    if declared.label_type is bool:
        first = declared.labels[0]
        return Clause(Op.IN, (first if region.low else not first,))
    others = region.holds(last)
    codes = (~region if others else region).codes(last)
    return Clause(Op.NOT_IN if others else Op.IN, tuple([declared.labels[code] for code in codes]))


def _single_values(declared: Input, spans: list[tuple[float | None, float | None]]) -> dict[float, Value]:
    """The spans that hold one value, by position. An integer has none, since a stray 2.5 counts as 3."""
    return {
        up_to: value_at(declared.kind, up_to)
        for above, up_to in spans
        if above is not None and after(declared, above) == up_to and declared.kind is not Kind.INTEGER
    }


def _bound(declared: Input, cut: float, upper: bool) -> Clause:
    if _next_reads_better(declared, cut):
        return Clause(Op.LT if upper else Op.GE, (value_at(declared.kind, after(declared, cut)),))
    return Clause(Op.LE if upper else Op.GT, (value_at(declared.kind, cut),))


def _next_reads_better(declared: Input, cut: float) -> bool:
    """`<= cut` and `< next` say the same, and the rounder of the two is what the rule file has."""
    if declared.kind is Kind.INTEGER:
        return False
    if declared.kind is Kind.NUMBER:
        above = after(declared, cut)
        return math.isinf(cut) or (math.isfinite(above) and len(repr(above)) < len(repr(cut)))
    if declared.kind is Kind.TIMESTAMP:
        return cut % 1000 == 999 and cut < declared.position(datetime.max)
    if cut >= declared.position(date.max):
        return False
    return (date(1970, 1, 1) + timedelta(days=cut + 1)).day == 1
