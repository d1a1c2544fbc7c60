"""For each rule, the WHERE clause that selects the rows it decides."""

from collections.abc import Iterator

from treec.backends.identifiers import inert
from treec.backends.sql.conditions import Conditions
from treec.backends.sql.job import Job
from treec.backends.sql.scoring import Scoring
from treec.errors import TreecError, show, suggest
from treec.passes.lower import complement, lower
from treec.passes.lowered import Branch, Guard, Tree, chain, join

_MOST_BYTES = 100 * 2**20


def where_clauses(job: Job, rule: str | None) -> str:
    model = job.model
    ids = [leaf.id for leaf in model.leaves]
    if rule is not None and rule not in ids:
        raise TreecError(f"{show(rule)} is not a rule of this model. {suggest(rule, ids)}")
    query = job.standalone()
    if model.blends:
        if rule is None:
            raise TreecError(
                "Under a blend, each rule's clause holds the whole model. Choose one with the option rule."
            )
        written = {ids.index(rule): f"{Scoring(model, query).rule_number()} = {ids.index(rule) + 1}"}
    else:
        conditions = Conditions(query, model.used_inputs)
        written, size = {}, 0
        for number, path in _paths(lower(model)):
            if rule is None or rule == ids[number]:
                written[number] = conditions.by_line(path)
                if (size := size + len(written[number])) > _MOST_BYTES:
                    raise TreecError(
                        f"These clauses take over {_MOST_BYTES >> 20} MB. Choose one with the option rule."
                    )
    segments = [
        (inert(leaf.id), job.fitted(written.get(number, "1 = 0")))
        for number, leaf in enumerate(model.leaves)
        if rule is None or rule == leaf.id
    ]
    return job.file("sql/where.sql.j2", segments=segments)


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
