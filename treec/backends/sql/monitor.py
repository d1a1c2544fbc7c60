"""The query that compares the rules' shares of a table with their shares of the training rows."""

from math import fsum

from treec import ir
from treec.backends.sql.job import Job
from treec.backends.sql.scoring import Scoring
from treec.backends.sql.spelling import indented, inline_table, literal, name, type_name
from treec.errors import TreecError

LEAST_SHARE = 1e-4  # stands in for a smaller share in the index, whose logarithm has no value at zero


def monitor_query(job: Job) -> str:
    model, dialect = job.model, job.dialect
    sizes = [_training_rows(leaf.decisions[0]) for leaf in model.leaves]
    if not (total := fsum(sizes)):
        raise TreecError(
            "This model's rules have no counts, so there are no training shares to compare with. "
            'Give them counts from a table with "treec refit".'
        )
    rules = [
        [str(number), literal(dialect, leaf.id), literal(dialect, size / total)]
        for number, (leaf, size) in enumerate(zip(model.leaves, sizes, strict=True), 1)
    ]
    query = job.query()
    found = query.select([], {"rule_number": Scoring(model, query).rule_number()})
    table = inline_table(dialect, [("rule_number", int), ("rule_id", str), ("training_share", float)], rules)
    return job.fitted(
        job.file(
            "sql/monitor.sql.j2",
            found=indented(indented(indented(indented(found)))),
            rules=indented(indented(indented(table))),
            rule=name(dialect, "rule", ""),
            double=type_name(dialect, float),
            least_share=literal(dialect, LEAST_SHARE),
            least_share_text=LEAST_SHARE,
            logarithm=dialect.logarithm,
        )
    )


def _training_rows(decision: ir.Decision) -> float:
    return decision.rows or 0 if decision.counts is None else fsum(decision.counts.values())
