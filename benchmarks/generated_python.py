"""Generated Python, one row at a time, on a tree of 980 leaves."""

from operator import itemgetter

import m2cgen

from benchmarks import workloads
from benchmarks.emitting import PYTHON_LEAVES, scored_rows, twins
from benchmarks.harness import best_time, report

_ROWS = 20_000


def _loaded(source):
    namespace = {}
    exec(source, namespace)
    return namespace


def _time_per_row(function, rows):
    def work():
        for row in rows:
            function(row)

    return best_time(work, 30) / len(rows)


def run():
    model, peer = twins(PYTHON_LEAVES)
    ours, probabilities = _loaded(model.compile("python")), _loaded(m2cgen.export_to_python(peer))["score"]
    # m2cgen's code takes a list and gives probabilities. These are the quickest and the usual way around it.
    names = [f"x{place}" for place in range(peer.n_features_in_)]
    in_order = itemgetter(*names)

    def quickest(row):
        chances = probabilities(in_order(row))
        return chances.index(max(chances))

    def usual(row):
        chances = probabilities([row[name] for name in names])
        return chances.index(max(chances))

    frame = scored_rows().tail(_ROWS)
    rows, gappy = (each.drop(columns="y").to_dict("records") for each in (frame, workloads.with_gaps(frame)))
    lists = [list(row.values()) for row in rows]
    for work, our_rows, theirs, their_rows, target in [
        ("dict to label; m2cgen behind itemgetter", rows, quickest, rows, 1.2),
        ("  with a tenth of the values NaN", gappy, quickest, gappy, None),
        ("dict to label; m2cgen behind a comprehension", rows, usual, rows, None),
        ("m2cgen alone, list to probabilities", rows, probabilities, lists, None),
    ]:
        our_time = _time_per_row(ours["predict"], our_rows)
        report(work, our_time, "m2cgen", _time_per_row(theirs, their_rows), target)
