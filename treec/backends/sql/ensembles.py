"""An ensemble's outputs: a value per tree, then the sums in their fixed order, then the link."""

from collections.abc import Sequence
from typing import NamedTuple

from treec import ir
from treec.backends.sql.cases import Piece, set_apart, write_case
from treec.backends.sql.conditions import Conditions
from treec.backends.sql.extremes import best
from treec.backends.sql.query import Query
from treec.backends.sql.spelling import block, literal
from treec.errors import TreecError
from treec.ir import Method
from treec.passes.blend import pairwise
from treec.passes.combining import MAX_EXPONENT, Combination
from treec.passes.lower import lower
from treec.passes.output_names import OutputColumn

_MOST_COLUMNS = 1_500  # PostgreSQL takes 1,664 in a SELECT
_LONGEST_SEARCH = 250  # without arrays a lookup tries each answer in turn, and past this the tree is quicker
_MOST_BYTES = 200 * 2**20
_LINE_WIDTH = 100


class _Term(NamedTuple):
    piece: Piece
    is_sum: bool = False


class Ensembles:
    def __init__(self, model: ir.Model, ensemble: ir.Ensemble, query: Query, conditions: Conditions) -> None:
        self._model = model
        self._method = ensemble.method
        self._labels = model.outputs[0].labels
        self._combination = Combination(model, ensemble)
        self._query = query
        self._dialect = query.dialect
        self._conditions = conditions

    def expressions(self, columns: Sequence[OutputColumn]) -> dict[OutputColumn, str]:
        sums = self._sums(sorted({place for column in columns for place in self._places(column)}))
        # Where nothing can be computed once, each probability of a softmax holds the whole model twice.
        if 2 * len(columns) * sum(map(len, sums.values())) > _MOST_BYTES:
            raise TreecError(
                f"This SQL would take over {_MOST_BYTES >> 20} MB, since it repeats the trees for each "
                'output. Ask for outputs="prediction" alone, or train fewer trees.'
            )
        return {column: self._query.close(self._linked(column, sums)) for column in columns}

    def _places(self, column: OutputColumn) -> Sequence[int]:
        """The sums that a column depends on."""
        if self._method is Method.AVERAGE and column.kind == "proba":
            return [column.code]
        every = range(len(self._combination.bases))
        return every if len(every) == 1 else every[self._combination.merits]

    def _sums(self, places: Sequence[int]) -> dict[int, str]:
        combination, labels = self._combination, self._labels
        sums = {}
        for place, terms in self._terms(places).items():
            base = combination.bases[place]
            total = pairwise(terms or [None], self._add)
            if base or not total:
                start = _Term(Piece(literal(self._dialect, base), 0))
                total = self._add(total, start) if total else start
            name = "sum"
            if len(combination.bases) > 1:
                name = f"{'merit' if place >= len(labels) else 'sum'} {labels[place % len(labels)]}"
            text = total.piece.text
            sums[name] = block(text) if "\n" in text else f"({text})"
        return dict(zip(places, self._query.once("sums", sums, scalar=True), strict=True))

    def _terms(self, places: Sequence[int]) -> dict[int, list[_Term]]:
        """Per sum, what each of its trees adds."""
        model, combination, query = self._model, self._combination, self._query
        staged = query.staging != "inline" and len(model.trees) + len(model.used_inputs) <= _MOST_COLUMNS
        cases: dict[str, str] = {}
        uses: list[tuple[int, str, list[str] | None]] = []  # the sum, its CASE, and the values to look up
        for tree, vectors, own in zip(model.trees, combination.terms, combination.places, strict=True):
            wanted = [place for place in places if place in own]
            answers = [tuple([vector[place - own.start] for place in wanted]) for vector in vectors]
            numbers = {answer: str(number) for number, answer in enumerate(dict.fromkeys(answers), 1)}
            if staged and len(wanted) > 1 and (self._dialect.array or len(numbers) <= _LONGEST_SEARCH):
                cases[tree.name] = self._case(tree, [numbers[answer] for answer in answers])
                for place, values in zip(wanted, zip(*numbers, strict=True), strict=True):
                    uses.append((place, tree.name, [literal(self._dialect, value) for value in values]))
                continue
            for place, values in zip(wanted, zip(*answers, strict=True), strict=True):
                name = tree.name + f"\n{place + 1}" * (len(wanted) > 1)
                cases[name] = self._case(tree, [literal(self._dialect, value) for value in values])
                uses.append((place, name, None))
        staged = staged and len(cases) + len(model.used_inputs) <= _MOST_COLUMNS
        found = dict(zip(cases, query.once("trees", cases, scalar=True), strict=True)) if staged else cases
        terms: dict[int, list[_Term]] = {place: [] for place in places}
        for place, name, items in uses:
            text = found[name] if items is None else query.element(found[name], items)
            # A planner may put a tree's CASE back in the place of its name, so its size counts either way.
            terms[place].append(_Term(set_apart(self._dialect, Piece(text, len(text) + len(cases[name])))))
        return terms

    def _case(self, tree: ir.Model, results: list[str]) -> str:
        return write_case(lower(tree, results), results, self._conditions, self._dialect)

    def _add(self, left: _Term, right: _Term) -> _Term:
        first, second = left.piece.text, f"({right.piece.text})" if right.is_sum else right.piece.text
        gap = " " if len(first) + len(second) < _LINE_WIDTH else "\n"
        total = Piece(f"{first}{gap}+ {second}", left.piece.size + right.piece.size)
        return _Term(set_apart(self._dialect, total), is_sum=True)

    def _linked(self, column: OutputColumn, sums: dict[int, str]) -> str:
        dialect, method, code = self._dialect, self._method, column.code
        labels = [literal(dialect, label) for label in self._labels]
        if column.kind == "prediction" and labels:
            if method is Method.LOGISTIC:
                return f"CASE WHEN {sums[0]} > 0 THEN {labels[1]} ELSE {labels[0]} END"
            return best(dialect, [sums[place] for place in self._places(column)], labels)
        if method is Method.AVERAGE:
            return f"{sums[code]} / {literal(dialect, self._combination.total_weight)}"
        if method is Method.SUM:
            return sums[0]
        if method is Method.EXP:
            return self._exp(sums[0])
        if method is Method.LOGISTIC:
            odds_against = [sums[0] if labels and code == 0 else f"-{sums[0]}"]
        else:
            odds_against = [f"{sums[place]} - {sums[code]}" for place in sums if place != code]
        terms = [literal(dialect, 1.0), *map(self._exp, odds_against)]
        total = pairwise([_Term(Piece(term, len(term))) for term in terms], self._add)
        assert total
        return f"1 / ({total.piece.text})"

    def _exp(self, exponent: str) -> str:
        dialect, limit = self._dialect, literal(self._dialect, float(MAX_EXPONENT))
        held = f"{dialect.greatest}({dialect.least}({exponent}, {limit}), -{limit})"
        return dialect.exponential.format(held)
