"""The charts of a Bayesian model's chains."""

from treec import ir
from treec.backends.pictures.captions import class_colour
from treec.passes.traces import read_traces
from treec.workflow.report.charts import NumberChart, Series


def trace_charts(model: ir.Model) -> list[NumberChart]:
    if (traces := read_traces(model)) is None:
        return []
    charts = []
    for title, chains in (("Log posterior", traces.log_posteriors), ("Number of rules", traces.sizes)):
        series = [
            Series(
                f"chain {number + 1}",
                class_colour(number),
                [(traces.n_steps * at / (len(chain) - 1), height) for at, height in enumerate(chain)],
            )
            for number, chain in enumerate(chains)
        ]
        charts.append(NumberChart("Steps after warming up", title, series))
    return charts
