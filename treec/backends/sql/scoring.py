"""The expression of each output column. However many are asked for, the rule is found once."""

from collections.abc import Hashable, Sequence

from treec import ir
from treec.backends.identifiers import inert
from treec.backends.sql.blends import Blends
from treec.backends.sql.cases import write_case
from treec.backends.sql.conditions import Conditions
from treec.backends.sql.ensembles import Ensembles
from treec.backends.sql.extremes import best
from treec.backends.sql.query import Column, Query
from treec.backends.sql.spelling import indented, literal, type_name
from treec.passes import outcomes
from treec.passes.fingerprint import fingerprint
from treec.passes.lower import lower
from treec.passes.lowered import BLENDED
from treec.passes.output_names import OutputColumn


class Scoring:
    def __init__(self, model: ir.Model, query: Query) -> None:
        self._model = model
        self._query = query
        self._dialect = query.dialect
        self._conditions = Conditions(query, model.used_inputs)

    def expressions(self, columns: Sequence[OutputColumn]) -> list[str]:
        model = self._model
        scored = [column for column in columns if column.kind != "fingerprint"]
        if not scored:
            found = {}
        elif model.ensemble:
            found = Ensembles(model, model.ensemble, self._query, self._conditions).expressions(scored)
        else:
            found = (self._with_blends if model.blends else self._plain)(self._tables(scored))
        return [found.get(column) or literal(self._dialect, fingerprint(model)) for column in columns]

    def _tables(self, columns: Sequence[OutputColumn]) -> dict[OutputColumn, Column]:
        """Each column's value by rule."""
        model = self._model
        chances = {
            slot: outcomes.probabilities(model, slot)
            for slot in {c.slot for c in columns if c.kind == "proba"}
        }
        tables: dict[OutputColumn, Column] = {}
        for column in columns:
            if column.kind == "prediction":
                tables[column] = outcomes.values(model, column.slot)
            elif column.kind == "proba":
                tables[column] = [vector[column.code] for vector in chances[column.slot]]
            else:
                tables[column] = [leaf.id for leaf in model.leaves]
        return tables

    def rule_number(self) -> str:
        """The position in the file, from 1, of the rule that is reported."""
        number = self._numbers([leaf.id for leaf in self._model.leaves], commented=True)
        if not self._model.blends:
            return number
        blends = Blends(self._model, self._dialect, self._conditions)
        (number,) = self._query.once("found", {"leaf": number})
        return self._reported(number, blends, self._totals(blends, number, self._merit_entries(blends)))

    def _plain(self, tables: dict[OutputColumn, Column]) -> dict[OutputColumn, str]:
        if len(tables) == 1:
            return {column: self._values(table) for column, table in tables.items()}
        return self._looked_up(tables, tables)[1]

    def _values(self, table: Column) -> str:
        spelled = {value: literal(self._dialect, value) for value in set(table)}
        return self._case(table, [spelled[value] for value in table], type(table[0]))

    def _numbers(self, answers: Sequence[Hashable], commented: bool) -> str:
        """Each distinct answer's number, from 1."""
        numbers = {answer: str(number) for number, answer in enumerate(dict.fromkeys(answers), 1)}
        results = [numbers[answer] for answer in answers]
        if commented:
            results = [
                f"{n}  -- {inert(leaf.id)}" for n, leaf in zip(results, self._model.leaves, strict=True)
            ]
        return self._case(answers, results, int, commented)

    def _case(
        self, answers: Sequence[Hashable], results: list[str], sort: type, commented: bool = False
    ) -> str:
        tree = lower(self._model, answers)
        if isinstance(tree, int):
            if tree == BLENDED:
                return f"CAST(NULL AS {type_name(self._dialect, sort)})"
            return results[tree].partition(" ")[0] if commented else results[tree]
        return self._query.close(write_case(tree, results, self._conditions, self._dialect))

    def _looked_up(
        self, tables: dict[OutputColumn, Column], wanted: dict[OutputColumn, Column]
    ) -> tuple[str, dict[OutputColumn, str]]:
        """The number of the row's answers in `tables`, and the `wanted` columns at that number."""
        answers = list(zip(*tables.values(), strict=True))
        commented = any(column.kind == "rule" for column in tables)
        (number,) = self._query.once("found", {"leaf": self._numbers(answers, commented)})
        distinct = dict(zip(tables, zip(*dict.fromkeys(answers), strict=True), strict=True))
        number, found = self._query.look_up(number, {column.name: distinct[column] for column in wanted})
        return number, dict(zip(wanted, found, strict=True))

    def _with_blends(self, tables: dict[OutputColumn, Column]) -> dict[OutputColumn, str]:
        """The plain tree gives NULL for a row that meets a blend, and only such a row pays for the sums."""
        output, query = self._model.outputs[0], self._query
        blends = Blends(self._model, self._dialect, self._conditions)
        mixed = {column: table for column, table in tables.items() if column.kind != "rule"}
        if len(mixed) == len(tables) == 1:
            (plain,) = query.once("found", {"plain": self._values(*mixed.values())})
            found = dict.fromkeys(mixed, plain)
        else:
            plain, found = self._looked_up(tables, mixed)
        entries = [column.code for column in tables if column.kind == "proba"]
        if len(entries) < len(tables) and (output.labels or mixed):
            entries += range(blends.blending.merits.start, blends.blending.merits.stop)
        totals = self._totals(blends, plain, entries)
        for column in mixed:
            if column.kind == "prediction" and output.labels:
                merits = [totals[entry] for entry in self._merit_entries(blends)]
                blended = best(
                    self._dialect, merits, [literal(self._dialect, label) for label in output.labels]
                )
            else:
                blended = totals[column.code]
            found[column] = _coalesce(found[column], query.close(blended))
        for column in tables.keys() - mixed.keys():
            (number,) = query.once("reported", {"heaviest": self._reported(plain, blends, totals)})
            (found[column],) = query.look_up(number, {column.name: tables[column]})[1]
        return found

    def _merit_entries(self, blends: Blends) -> range:
        merits = blends.blending.merits
        return range(merits.start, merits.stop) if self._model.outputs[0].labels else range(0)

    def _totals(self, blends: Blends, plain: str, entries: Sequence[int]) -> dict[int, str]:
        totals = {entry: blends.total(entry) for entry in entries}
        if not totals or not self._query.has_stages:
            return totals
        labels = self._model.outputs[0].labels or ("value",)
        guarded = {
            f"{'merit' if entry >= len(labels) else 'mixed'} {labels[entry % len(labels)]}": (
                f"CASE WHEN {plain} IS NULL THEN\n  {indented(total)}\nEND"
            )
            for entry, total in totals.items()
        }
        return dict(zip(totals, self._query.once("blended", guarded), strict=True))

    def _reported(self, plain: str, blends: Blends, totals: dict[int, str]) -> str:
        merits = [totals[entry] for entry in self._merit_entries(blends)]
        return _coalesce(plain, self._query.close(blends.rule_number(merits)))


def _coalesce(first: str, second: str) -> str:
    text = f"{first}, {second}"
    return (
        f"COALESCE({text})"
        if "\n" not in text
        else f"COALESCE(\n  {indented(first)},\n  {indented(second)}\n)"
    )
