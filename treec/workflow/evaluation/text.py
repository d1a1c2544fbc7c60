"""Evaluations as text."""

import io
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from treec.errors import counted, printable, show
from treec.workflow.evaluation.measures import MEASURES, Figure, write_amount, write_figure
from treec.workflow.evaluation.results import Basis, Comparison, Evaluation, Trial

DEFAULT_LINES = 20
_WIDEST_MATRIX = 20
_PER_CLASS = ("sensitivity", "specificity", "precision", "f1", "auc")


def write_evaluation(found: Evaluation, most: int = DEFAULT_LINES) -> str:
    """`most` caps the lines of each table."""
    heading = f"{_subject(found)}, on {write_amount(found.rows)} row{'s' * (found.rows != 1)}."
    figures = [(MEASURES[name].title, write_figure(name, figure)) for name, figure in found.measures.items()]
    parts = [
        "\n".join([heading, found.basis.caption, *found.remarks]),
        _table(f"Scores on {found.basis}", ["measure", "value"], figures),
        *_details(found, most),
    ]
    return "\n\n".join(parts)


def write_comparison(comparison: Comparison, most: int = DEFAULT_LINES) -> str:
    trials = comparison.trials
    heading = [f"{_subject(trials[0].pooled)}, in {len(comparison.sizes):,} {comparison.scheme}."]
    heading.append(Basis.FOLDS.caption)
    if comparison.rows_left_out:
        heading.append(
            f"Left out {counted(comparison.rows_left_out, 'row')} with no target or a weight of zero."
        )
    lines = [[MEASURES[name].title, *(_spread(trial, name) for trial in trials)] for name in trials[0].mean]
    lines.append(["rules", *(write_amount(trial.n_leaves) for trial in trials)])
    header = ["measure", *(trial.name for trial in trials)]
    parts = ["\n".join(heading), _table("Mean ± standard deviation over the folds", header, lines)]
    if sum(not trial.is_baseline for trial in trials) == 1:
        parts += _details(trials[0].pooled, most)
    return "\n\n".join(parts)


def _subject(found: Evaluation) -> str:
    positive = "" if found.positive is None else f" with the positive class {show(found.positive)}"
    return f"Target {printable(found.output)}{positive}"


def _spread(trial: Trial, name: str) -> str:
    mean, deviation = write_figure(name, trial.mean[name]), trial.deviation[name]
    return mean if deviation is None else f"{mean} ± {write_figure(name, deviation)}"


def _details(found: Evaluation, most: int) -> list[str]:
    tables = [_confusion(found), _classes(found, most), _rules(found, most), _gains(found, most)]
    return [table for table in (*tables, _cutoffs(found, most)) if table]


def _confusion(found: Evaluation) -> str:
    if not 0 < len(found.labels) <= _WIDEST_MATRIX:
        return ""
    labels = list(map(_value, found.labels))
    lines = [[label, *map(write_amount, own)] for label, own in zip(labels, found.confusion, strict=True)]
    return _table("Confusion matrix", ["actual \\ decided", *labels], lines)


def _classes(found: Evaluation, most: int) -> str:
    if len(found.labels) <= 2:
        return ""
    lines = [
        [_value(label), write_amount(sum(own)), *(write_figure(name, figures[name]) for name in _PER_CLASS)]
        for label, own, figures in zip(found.labels, found.confusion, found.classes, strict=True)
    ]
    header = ["class", "rows", *(MEASURES[name].title for name in _PER_CLASS)]
    return _table("Each class against the rest", header, lines[:most], len(lines))


def _rules(found: Evaluation, most: int) -> str:
    largest = set(sorted(found.rules, key=lambda line: -line.rows)[:most])
    lines = [
        [line.rule, _value(line.decision), write_amount(line.rows), _share(line.support)]
        + ([_share(line.hit_rate)] if found.labels else [write_amount(line.mean), write_amount(line.rmse)])
        for line in found.rules
        if line in largest
    ]
    header = ["rule", "decision", "rows", "support", *(["hit rate"] if found.labels else ["mean", "RMSE"])]
    title = "Rules" if len(lines) == len(found.rules) else "The largest rules"
    return _table(title, header, lines, len(found.rules))


def _gains(found: Evaluation, most: int) -> str:
    rate = _share if found.labels else write_amount
    lines = [
        [
            str(place + 1) if line.rule is None else line.rule,
            rate(line.score),
            write_amount(line.rows),
            write_amount(line.positives),
            rate(line.rate),
            _times(line.lift),
            _share(line.cumulative_share),
            _share(line.cumulative_gain),
            _times(line.cumulative_lift),
        ]
        for place, line in enumerate(found.gains)
    ]
    outcome = [_value(found.positive), "response"] if found.labels else ["sum", "mean"]
    first = "rule" if found.rules else "band"
    header = [first, "expected", "rows", *outcome, "lift", "cum. rows", "cum. gain", "cum. lift"]
    return _table("Gains", header, [lines[place] for place in _spaced(len(lines), most)], len(lines))


def _cutoffs(found: Evaluation, most: int) -> str:
    if not found.cutoffs:
        return ""
    cheapest = min(range(len(found.cutoffs)), key=lambda place: found.cutoffs[place].cost)
    lines = []
    for place in sorted({cheapest, *_spaced(len(found.cutoffs), most)}):
        line = found.cutoffs[place]
        counts = map(write_amount, (line.true_positives, line.false_positives, line.false_negatives))
        shares = map(_share, (line.sensitivity, line.specificity, line.precision, line.accuracy))
        cost = [write_figure("cost", line.cost), "cheapest" * (place == cheapest)]
        lines.append([f"{line.cutoff}", _share(line.share), *counts, *shares, *cost])
    header = ["cut-off", "chosen", "rightly", "wrongly", "missed"]
    header += ["sensitivity", "specificity", "precision", "accuracy", "cost", ""]
    title = f"Cut-offs: {show(found.positive)} is chosen from this probability up"
    return _table(title, header, lines, len(found.cutoffs))


def _spaced(n_lines: int, most: int) -> Iterable[int]:
    """The places of `most` lines from the first to the last."""
    if n_lines <= most:
        return range(n_lines)
    return [round(step * (n_lines - 1) / max(most - 1, 1)) for step in range(most)]


def _value(value: object) -> str:
    return (
        write_amount(value) if isinstance(value, float) else value if isinstance(value, str) else show(value)
    )


def _share(share: Figure) -> str:
    return "-" if share is None else f"{share:.1%}"


def _times(lift: Figure) -> str:
    return "-" if lift is None else f"{lift:.2f}"


def _table(title: str, header: Sequence[str], lines: Sequence[Sequence[str]], out_of: int = 0) -> str:
    """The same text on any terminal, and in a pipe."""
    if not lines:
        return ""
    columns = [
        Column(Text(printable(name)), justify="right" if place else "left")
        for place, name in enumerate(header)
    ]
    table = Table(*columns, box=None)
    for line in lines:
        table.add_row(*(Text(printable(cell)) for cell in line))
    written = io.StringIO()
    Console(file=written, width=10_000, color_system=None, force_jupyter=False).print(table)
    shown = f" ({len(lines):,} of {out_of:,} lines)" if out_of > len(lines) else ""
    return "\n".join([title + shown, *(f" {line}".rstrip() for line in written.getvalue().splitlines())])
