"""Real SQL engines for tests. .ci/engines starts the servers, and names each in a variable TREEC_TEST_*."""

import os
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from sqlalchemy import create_engine

from treec.backends.sql.dialects import DIALECTS
from treec.backends.sql.spelling import literal, quoted
from treec.workflow.databases import Database, Result, connect, runner

EMBEDDED = ("duckdb", "sqlite")
ENGINES = (*EMBEDDED, "postgres", "mariadb", "mysql", "clickhouse", "spark", "trino", "bigquery")

# No answer may depend on the session's time zone, so tests run in one that is not UTC.
_SET_ZONE = {
    "duckdb": "SET TimeZone = 'America/New_York'",
    "postgres": "SET TIME ZONE 'America/New_York'",
    "mariadb": "SET time_zone = '-05:00'",
    "mysql": "SET time_zone = '-05:00'",
    "clickhouse": "SET session_timezone = 'America/New_York'",
    "spark": "SET TIME ZONE 'America/New_York'",
    "trino": "SET TIME ZONE 'America/New_York'",
}
_DRIVERS = {"postgres": "postgresql+psycopg", "mariadb": "mariadb+pymysql", "mysql": "mysql+pymysql"}


def on(*names, large=()):
    """Run a test on these engines only, and on the `large` ones only along with the other long tests."""
    slow = [pytest.param(name, marks=[*marks(name), pytest.mark.large]) for name in large]
    return pytest.mark.parametrize("engine", [*parameters(names), *slow], indirect=True)


def parameters(names):
    return [pytest.param(name, marks=marks(name)) for name in names]


def marks(name):
    return [getattr(pytest.mark, name), pytest.mark.xdist_group(name)]


def absent():
    """The marks of the tests that cannot run."""
    return [name for name in (*ENGINES, "dbt", "large") if not address(name)]


def address(name):
    return f"{name}://" if name in EMBEDDED else os.environ.get(f"TREEC_TEST_{name.upper()}")


@dataclass
class Engine(Database):
    """A connection that can write."""

    def rows(self, statement):
        return [tuple(row) for row in self.run(statement).rows]

    def create(self, table, columns, rows):
        """`columns` maps names to the engine's types. Each value is None, or text for it to convert."""
        dialect = DIALECTS[self.dialect]
        names, types = [quoted(dialect, name) for name in columns], list(columns.values())
        converts_on_insert = self.dialect not in ("spark", "trino", "bigquery")

        def cells(row):
            spelled = [literal(dialect, None if value is None else str(value)) for value in row]
            if converts_on_insert:
                return spelled
            return [
                f"CAST({text} AS {sort.split(' COLLATE')[0]})"
                for text, sort in zip(spelled, types, strict=True)
            ]

        if self.dialect == "bigquery":
            selects = [", ".join(map("{} AS {}".format, cells(row), names)) for row in rows]
            self.run.tables[table] = "SELECT " + " UNION ALL SELECT ".join(selects)
            return
        storage = " ENGINE = Memory" if self.dialect == "clickhouse" else ""
        self.run(f"DROP TABLE IF EXISTS {table}")
        self.run(f"CREATE TABLE {table} ({', '.join(map('{} {}'.format, names, types))}){storage}")
        self.run(f"INSERT INTO {table} VALUES " + ", ".join(f"({', '.join(cells(row))})" for row in rows))


@contextmanager
def started(name, folder):
    with _opened(name, folder) as run:
        if name in _SET_ZONE:
            run(_SET_ZONE[name])
        yield Engine(name, run)


@contextmanager
def _opened(name, folder):
    if name == "bigquery":
        yield _ZetaSql()
    elif name in _DRIVERS:
        url = _DRIVERS[name] + address(name)[address(name).index(":") :]
        with closing(create_engine(url, isolation_level="AUTOCOMMIT").raw_connection()) as connection:
            yield runner(connection)
    elif name == "spark":
        with _spark(folder), connect(address(name)) as database:
            yield database.run
    else:
        with connect(address(name)) as database:
            yield database.run


def _spark(folder):
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(folder),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


class _ZetaSql:
    """The reference implementation of BigQuery's dialect. It stores nothing, so a table is a WITH clause."""

    def __init__(self):
        from zetasql import types
        from zetasql.core.local_service import ZetaSqlLocalService, local_service_pb2

        language = types.LanguageOptions.maximum_features()
        language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
        options = types.AnalyzerOptions(language_options=language, default_timezone="America/New_York")
        functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
        catalog = types.SimpleCatalog(name="tests", builtin_function_options=functions)
        client = ZetaSqlLocalService.get_instance().wasm_client
        self.tables = {}
        # The package's own evaluate_query cannot return a timestamp.
        self._evaluate = lambda sql: client.call_grpc_func(
            "ZetaSqlLocalService_EvaluateQuery",
            types.EvaluateQueryRequest(sql=sql, options=options, simple_catalog=catalog).to_proto(),
            local_service_pb2.EvaluateQueryResponse,
        )

    def __call__(self, statement):
        if self.tables:
            steps = ", ".join(f"{name} AS ({select})" for name, select in self.tables.items())
            statement = f"WITH {steps} SELECT * FROM (\n{statement}\n)"
        answer = self._evaluate(statement)
        rows = [[_zetasql_value(cell) for cell in row.cell] for row in answer.content.table_data.row]
        return Result([column.name for column in answer.prepared.columns], rows)


def _zetasql_value(cell):
    field = cell.WhichOneof("value")
    value = field and getattr(cell, field)
    if field == "date_value":
        return date(1970, 1, 1) + timedelta(days=value)
    if field == "timestamp_value":
        return value.ToDatetime(UTC)
    if field == "datetime_value":
        bits, parts = value.bit_field_datetime_seconds, []
        for width in (6, 6, 5, 5, 4, 14):  # second, minute, hour, day, month, year
            bits, part = divmod(bits, 2**width)
            parts.append(part)
        return datetime(*reversed(parts), value.nanos // 1000)
    if field == "numeric_value":
        return Decimal(int.from_bytes(value, "little", signed=True)).scaleb(-9)
    return value
