"""The expressions that score a row which meets a blend: gated sums, and the search for the heaviest rule."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from treec import ir
from treec.backends.sql.cases import Piece, set_apart
from treec.backends.sql.conditions import Conditions
from treec.backends.sql.dialects import Dialect
from treec.backends.sql.extremes import best, extreme
from treec.backends.sql.spelling import literal
from treec.errors import TreecError
from treec.passes.blend import Mixture, Part, lightness, lower_blends, pairwise
from treec.trampoline import Recursive, run


class _Term(NamedTuple):
    piece: Piece
    depth: int = 0
    is_sum: bool = False

    @property
    def factor(self) -> str:
        return f"({self.piece.text})" if self.is_sum else self.piece.text


class Blends:
    def __init__(self, model: ir.Model, dialect: Dialect, conditions: Conditions) -> None:
        self.blending = lower_blends(model)
        self._dialect = dialect
        self._conditions = conditions
        self._n_rules = len(model.leaves)
        self._depth, heaviest_path = run(self._measure(self.blending.root))
        if self._depth > dialect.max_blend_depth:
            raise TreecError(
                f"The blends of this model are {self._depth} levels deep, and {dialect.name} can parse "
                f'{dialect.max_blend_depth}. Train with a lower max_depth, or with missing="majority".'
            )
        # Above every real key, a multiple of the number of rules, and a 64-bit literal on every engine.
        self._beyond = (max(heaviest_path, 2**32) // self._n_rules + 2) * self._n_rules

    def _measure(self, mixture: Mixture) -> Recursive[tuple[int, int]]:
        depth = key = 0
        for part in mixture.parts:
            below = (yield self._measure(part.node)) if isinstance(part.node, Mixture) else (0, 0)
            depth, key = max(depth, below[0]), max(key, below[1] + self._lightness(part))
        return depth + 1, key

    def _lightness(self, part: Part) -> int:
        return lightness(part.share, self._n_rules) if part.share else 0

    def _gate(self, mixture: Mixture, part: Part, blended: str, taken: str, passed_over: str) -> str:
        arms = ""
        for guard, result in (
            (mixture.blends, blended if part.share else passed_over),
            (part.matches, taken),
        ):
            if guard is True:
                passed_over = result
                break
            if guard is not False:
                arms += f"WHEN {self._conditions(guard)} THEN {result} "
        return f"CASE {arms}ELSE {passed_over} END" if arms else passed_over

    def total(self, entry: int) -> str:
        """The mixed value of one entry of the rules' vectors."""
        dialect = self._dialect
        zero = literal(dialect, 0.0)

        def add(a: _Term, b: _Term) -> _Term:
            # Addition commutes exactly, and a parser spends less of its stack on a deep left operand.
            a, b = (b, a) if b.depth > a.depth else (a, b)
            total = Piece(f"{a.piece.text}\n+ {b.factor}", a.piece.size + b.piece.size)
            return _Term(set_apart(dialect, total), a.depth + 1, is_sum=True)

        def visit(mixture: Mixture) -> Recursive[_Term | None]:
            terms: list[_Term | None] = []
            for part in mixture.parts:
                if isinstance(part.node, Mixture):
                    inner = yield visit(part.node)
                    gate = inner and self._gate(mixture, part, literal(dialect, part.share), "1", "0")
                    product = inner and Piece(f"{inner.factor} * {gate}", inner.piece.size + len(gate))
                    terms.append(inner and _Term(set_apart(dialect, product), inner.depth + 1))
                elif value := self.blending.vectors[part.node][entry]:
                    share, whole = literal(dialect, part.share * value), literal(dialect, value)
                    gate = self._gate(mixture, part, share, whole, zero)
                    terms.append(_Term(Piece(gate, len(gate))))
                else:
                    terms.append(None)
            return pairwise(terms, add)

        total = run(visit(self.blending.root))
        return f"({total.piece.text})" if total else zero

    def rule_number(self, merits: Sequence[str]) -> str:
        """From 1: the heaviest rule reached that has the mixed label, or failing that the heaviest.

        A rule's key is the lightness of its path plus its position, so the least key names the rule.
        """
        key = self._least_key(None).text
        if len(merits) > 1:
            agreeing = best(
                self._dialect, merits, [self._least_key(code).text for code in range(len(merits))]
            )
            key = f"{self._dialect.least}({key} + {self._beyond},\n{agreeing})"
        return f"{self._dialect.remainder.format(key, self._n_rules)} + 1"

    @cached_property
    def _stride(self) -> int:
        """Taking the least only at every so many levels keeps the calls within the limit on nesting."""
        return -(-self._depth // self._dialect.max_nesting)

    def _least_key(self, code: int | None) -> Piece:
        unreached = str(2 * self._beyond)

        def visit(mixture: Mixture, level: int) -> Recursive[list[Piece]]:
            keys = []
            for part in mixture.parts:
                if isinstance(part.node, Mixture):
                    inner = yield visit(part.node, level + 1)
                    gate = self._gate(mixture, part, str(self._lightness(part)), "0", unreached)
                    keys += [Piece(f"{key.text} + {gate}", key.size + len(gate)) for key in inner]
                elif code is None or code == self.blending.codes[part.node]:
                    blended = str(self._lightness(part) + part.node)
                    gate = self._gate(mixture, part, blended, str(part.node), unreached)
                    keys.append(Piece(gate, len(gate)))
            takes_least = keys and level % self._stride == 0
            return [extreme(self._dialect, self._dialect.least, keys)] if takes_least else keys

        found = run(visit(self.blending.root, 0))
        return found[0] if found else Piece(unreached, 0)
