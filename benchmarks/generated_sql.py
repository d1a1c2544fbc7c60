"""Generated SQL on a tree of 542 leaves. `.ci/engines postgres spark -- COMMAND` adds those engines."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np

from benchmarks.emitting import SQL_LEAVES, orbital_sql, scored_rows, twins
from benchmarks.harness import best_time, report

# What treec is asked for, then the columns that are summed: its own and orbital's.
_WORK = {
    "label": ("prediction", ["prediction"], ["output_label"]),
    "probabilities": (
        "prediction,proba",
        ["prediction", "p_0", "p_1"],
        ["output_label", "output_probability.0", "output_probability.1"],
    ),
}


@contextmanager
def duckdb_with(frame):
    with duckdb.connect() as connection:
        connection.from_df(frame).create("data")
        yield lambda statement: connection.execute(statement).fetchone()


@contextmanager
def _postgres_with(frame):
    import psycopg

    with psycopg.connect(os.environ["TREEC_TEST_POSTGRES"], prepare_threshold=None) as connection:
        connection.execute(f"CREATE TEMPORARY TABLE data ({', '.join(f'{name} real' for name in frame)})")
        with connection.cursor().copy("COPY data FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["real"] * frame.shape[1])
            for row in frame.to_numpy():
                copy.write_row(row.tolist())
        connection.execute("ANALYZE data")
        yield lambda statement: connection.execute(statement).fetchone()


@contextmanager
def _spark_with(frame):
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False, "spark.log.level": "OFF"}
    with (
        tempfile.TemporaryDirectory() as folder,
        SparkSession.builder.master("local[2]")
        .config(map={**settings, "spark.sql.warehouse.dir": folder})
        .getOrCreate() as session,
    ):
        frame.to_parquet(path := Path(folder, "data.parquet"), row_group_size=len(frame) // 8)
        session.read.parquet(str(path)).createTempView("data")
        yield lambda statement: tuple(session.sql(statement).first())


# By dialect: how to start the engine, orbital's name for it, and the rows to score.
_ENGINES = {
    "duckdb": (duckdb_with, "duckdb", 2_000_000),
    "postgres": (_postgres_with, "postgres", 500_000),
    "spark": (_spark_with, "databricks", 500_000),
}


def compare(title, execute, dialect, model, rivals, target=None):
    """The fastest of the `rivals`, which are orbital's SQL for the same job, is the one that counts."""
    quote = "`" if dialect == "spark" else '"'

    def timed(select, columns):
        items = ", ".join(f"SUM({quote}{column}{quote})" for column in columns)
        statement = f"SELECT {items} FROM (\n{select}\n) AS s"
        sums = execute(statement)  # which also warms up a JVM
        return best_time(lambda: execute(statement), 9), len(select), sums

    for work, (outputs, our_columns, their_columns) in _WORK.items():
        ours, our_bytes, our_sums = timed(model.compile("sql", dialect=dialect, outputs=outputs), our_columns)
        theirs, their_bytes, their_sums = min(timed(select, their_columns) for select in rivals)
        assert np.allclose(np.array(our_sums, float), np.array(their_sums, float), rtol=0.01)
        report(f"{title}, {work}", ours, "orbital", theirs, target if work == "label" else None)
        print(f"  {our_bytes:,} bytes against {their_bytes:,}: {our_bytes / their_bytes:.0%}")


def run():
    model, peer = twins(SQL_LEAVES)
    for dialect, (start, peer_dialect, n_rows) in _ENGINES.items():
        if dialect == "duckdb" or f"TREEC_TEST_{dialect.upper()}" in os.environ:
            with start(scored_rows().tail(n_rows).drop(columns="y")) as execute:
                rivals, target = [orbital_sql(peer, peer_dialect)], 2 if dialect == "duckdb" else None
                compare(f"{dialect}, {n_rows:,} rows", execute, dialect, model, rivals, target)
