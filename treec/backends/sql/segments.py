"""For each rule, the WHERE clause that selects the rows it decides."""

from collections.abc import Iterator

from treec import ir
from treec.backends.identifiers import inert
from treec.backends.sql.conditions import Conditions
from treec.backends.sql.dialects import find_dialect
from treec.backends.sql.job import Job
from treec.backends.sql.query import Binding
from treec.backends.sql.scoring import Scoring
from treec.backends.sql.spelling import KEPT_NEWLINE
from treec.errors import TreecError, show, suggest
from treec.passes.lower import complement, lower
from treec.passes.lowered import Branch, Guard, Tree, chain, join

_MOST_BYTES = 100 * 2**20


def where_clauses(job: Job, rule: str | None) -> str:
    segments = [(inert(name), job.fitted(text)) for name, text in _conditions(job, rule).items()]
    return job.file("sql/where.sql.j2", segments=segments)


def rule_conditions(model: ir.Model, dialect: str) -> list[str]:
    """Per rule, the text that follows WHERE. The model must have no blends."""
    written = _conditions(Job(model, find_dialect(dialect), Binding()), None)
    return [text.replace(KEPT_NEWLINE, "\n") for text in written.values()]


def _conditions(job: Job, rule: str | None) -> dict[str, str]:
    """By id, in the order of the file: that of `rule`, or of every rule."""
    model, query = job.model, job.standalone()
    ids = [leaf.id for leaf in model.leaves]
    if rule is not None and rule not in ids:
        raise TreecError(f"{show(rule)} is not a rule of this model. {suggest(rule, ids)}")
    if model.blends:
        if rule is None:
            raise TreecError(
                "Under a blend, each rule's clause holds the whole model. Choose one with the option rule."
            )
        return {rule: f"{Scoring(model, query).rule_number()} = {ids.index(rule) + 1}"}
    conditions = Conditions(query, model.used_inputs)
    written, size = dict.fromkeys(ids if rule is None else [rule], "1 = 0"), 0
    for number, path in _paths(lower(model)):
        if ids[number] in written:
            written[ids[number]] = text = conditions.by_line(path)
            if (size := size + len(text)) > _MOST_BYTES:
                raise TreecError(
                    f"These clauses take over {_MOST_BYTES >> 20} MB. Choose one with the option rule."
                )
    return written


def _paths(root: Tree) -> Iterator[tuple[int, Guard | bool]]:
    stack: list[tuple[Tree, Guard | bool]] = [(root, True)]
    while stack:
        node, path = stack.pop()
        if not isinstance(node, Branch):
            yield node, path
            continue
        arms, last = chain(node)
        for guard, child in arms:
            stack.append((child, join(True, [path, guard])))
            path = join(True, [path, complement(guard)])
        yield last, path
