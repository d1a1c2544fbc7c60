"""Exactness on the column types that real tables have, and on awkward names."""

from math import nextafter
from typing import NamedTuple

import pytest
from engines import ENGINES, marks, on

import treec
from treec.backends.sql.dialects import DIALECTS
from treec.backends.sql.spelling import quoted


class Case(NamedTuple):
    declaration: str
    condition: str
    cells: dict  # text for the engine to store -> the rule: "yes", "no" or "gap"
    types: dict  # by engine; "*" is for those not named, and None leaves one out


def mysql(sort):
    return {"mysql": sort, "mariadb": sort}


TEXT = {"*": "VARCHAR", "sqlite": "TEXT", "clickhouse": "String", "spark": "STRING", "bigquery": "STRING"}
TEXT |= mysql("VARCHAR(20) CHARACTER SET utf8mb4")
DOUBLE = {"*": "DOUBLE", "postgres": "float8", "clickhouse": "Float64", "bigquery": "FLOAT64"}
BIGINT = {"*": "BIGINT", "clickhouse": "Int64", "bigquery": "INT64"}
NAIVE = {
    "*": "TIMESTAMP",
    "clickhouse": "DateTime64(6, 'UTC')",
    "spark": "TIMESTAMP_NTZ",
    "trino": "TIMESTAMP(6)",
}
NAIVE |= {"bigquery": "DATETIME"} | mysql("DATETIME(6)")
ZONED = {
    "*": "TIMESTAMPTZ",
    "clickhouse": "DateTime64(6, 'Asia/Tokyo')",
    "spark": "TIMESTAMP",
    "bigquery": "TIMESTAMP",
}
ZONED |= {"trino": "TIMESTAMP(6) WITH TIME ZONE"} | mysql(None)
ENUM = "('own', 'rent', 'other')"

CASES = {
    # As a double, the float32 nearest to 0.1 is above 0.1.
    "float32": Case(
        "number",
        "x <= 0.1",
        {"0.1": "no", "0.099999994": "yes"},
        {"*": "REAL", "clickhouse": "Float32", "spark": "FLOAT", "sqlite": None, "bigquery": None}
        | mysql("FLOAT"),
    ),
    "double": Case(
        "number",
        "x <= 37.826708",
        {f"{37.826708:.17e}": "yes", f"{nextafter(37.826708, 40):.17e}": "no"},
        DOUBLE,
    ),
    "decimal": Case(
        "number",
        "x <= 0.3",
        {"0.3": "yes", "0.30000000000000001": "yes", "0.30000000000000004": "no"},
        {"*": "DECIMAL(38, 18)", "bigquery": None},
    ),
    "money": Case(
        "number",
        "x < 1234.57",
        {"1234.56": "yes", "1234.57": "no"},
        {"*": "DECIMAL(12, 2)", "bigquery": "NUMERIC"},
    ),
    "bigint": Case(
        "integer", "x <= 9007199254740992", {"9007199254740992": "yes", "9007199254740993": "no"}, BIGINT
    ),
    "bigint as a number": Case(
        "number", "x <= 9007199254740992", {"9007199254740993": "yes", "9007199254740994": "no"}, BIGINT
    ),
    "fraction in an integer": Case(
        "integer", "x = 3", {"2": "no", "2.5": "yes", "3": "yes", "3.5": "no"}, DOUBLE
    ),
    "nan": Case(
        "number",
        "x > 5",
        {"NaN": "gap", "Infinity": "yes", "-Infinity": "no"},
        DOUBLE | {"sqlite": None} | mysql(None),
    ),
    "nan in an integer": Case(
        "integer",
        "x > 9007199254740993",
        {"NaN": "gap", "1e17": "yes"},
        DOUBLE | {"sqlite": None} | mysql(None),
    ),
    "negative zero": Case(
        "number", "x in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]", {"-0.0": "yes", "0.5": "no"}, DOUBLE
    ),
    "marker": Case("number missing [-999]", "x < 0", {"-999": "gap", "-998": "yes"}, BIGINT),
    "numbers as text": Case("number", "x <= 9.5", {"10": "no", "9": "yes", "": "gap"}, {"sqlite": "TEXT"}),
    "integer labels": Case("category [1, 2]", "x = 2", {"2": "yes", "2.5": "no", "1": "no"}, DOUBLE),
    "boolean": Case(
        "boolean",
        "x = false",
        {"true": "no", "false": "yes"},
        {"*": "BOOLEAN", "clickhouse": "Bool", "bigquery": "BOOL"} | mysql(None),
    ),
    "boolean as a number": Case("boolean", "x = true", {"1": "yes", "0": "no"}, BIGINT | mysql("BOOLEAN")),
    "enum": Case(
        'category ["own", "rent", "absent"]',
        'x in ["own", "absent"]',
        {"own": "yes", "rent": "no", "other": "no"},
        {"duckdb": f"ENUM{ENUM}", "postgres": "tenure", "clickhouse": f"Enum{ENUM}"} | mysql(f"ENUM{ENUM}"),
    ),
    "case-blind": Case(
        'category ["own", "é", "ss", "😀"]',
        "x is unknown",
        {
            "own": "no",
            "Own": "yes",
            "own ": "yes",
            "e": "yes",
            "é": "no",
            "ß": "yes",
            "😁": "yes",
            "😀": "no",
        },
        TEXT
        | {"duckdb": "VARCHAR COLLATE NOCASE.NOACCENT", "sqlite": "TEXT COLLATE NOCASE"}
        | {"postgres": "text COLLATE blind", "spark": "STRING COLLATE UNICODE_CI_AI"},
    ),
    "citext": Case('category ["own"]', 'x = "own"', {"own": "yes", "OWN": "no"}, {"postgres": "citext"}),
    "latin1": Case(
        'category ["é"]', 'x = "é"', {"é": "yes", "É": "no"}, mysql("VARCHAR(5) CHARACTER SET latin1")
    ),
    "escapes": Case(
        r'category ["a\\b", "a${x}b", "ab", "it' + "'" + 's"]',
        'x != "ab"',
        {"a\\b": "yes", "a${x}b": "yes", "ab": "no", "it's": "yes", "": "yes"},
        TEXT,
    ),
    "date": Case(
        "date",
        "x < 2024-01-01",
        {"2023-12-31": "yes", "2024-01-01": "no", "1969-12-31": "yes"},
        {"*": "DATE", "clickhouse": "Date32"},
    ),
    "date as a timestamp": Case(
        "timestamp", "x < 2024-01-01T00:00:01", {"2024-01-01": "yes", "2024-01-02": "no"}, {"*": "DATE"}
    ),
    "timestamp": Case(
        "timestamp",
        "x <= 2024-03-10T02:30:00",
        {"2024-03-10 02:30:00": "yes", "2024-03-10 02:30:00.000001": "no", "1969-12-31 23:59:59.5": "yes"},
        NAIVE,
    ),
    "timestamp as a date": Case(
        "date", "x <= 2024-06-30", {"2024-06-30 23:59:59.999999": "yes", "2024-07-01 00:00:00": "no"}, NAIVE
    ),
    "zoned": Case(
        "timestamp",
        "x <= 2024-11-03T05:30:00",  # New York sees 01:30 twice on that day
        {
            "2024-11-03 07:30:00+02:00": "yes",
            "2024-11-03 06:00:00+00:00": "no",
            "2024-11-03 00:30:00.000001-05:00": "no",
        },
        ZONED,
    ),
    "zoned as a date": Case(
        "date",
        "x <= 2024-06-30",
        {"2024-07-01 01:59:59+02:00": "yes", "2024-06-30 20:00:00-04:00": "no"},
        ZONED,
    ),
    "iso text": Case(
        "timestamp",
        "x <= 2024-01-01T10:00:00",
        {"2024-01-01T09:00": "yes", "2024-01-01T10:00:00Z": "yes", "2024-01-01T10:00:00.5Z": "no", "": "gap"},
        {"sqlite": "TEXT"},
    ),
}
POSTGRES_TYPES = [
    "DROP TYPE IF EXISTS tenure CASCADE",
    f"CREATE TYPE tenure AS ENUM {ENUM}",
    "CREATE COLLATION IF NOT EXISTS blind "
    "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
    "CREATE EXTENSION IF NOT EXISTS citext",
]


def type_on(name, case):
    return case.types.get(name, case.types.get("*"))


def three_rules(declaration, condition, name="x"):
    return treec.parse(
        f'treec 1\nmodel m\ninput {name}: {declaration}\noutput y: category ["yes", "no", "gap"]\n'
        f'when {name} is missing:\n  gap: y = "gap"\nwhen {condition}:\n  yes: y = "yes"\n'
        'otherwise:\n  no: y = "no"\n'
    )


def create(engine, table, column, sort, cells):
    key = BIGINT.get(engine.dialect, "BIGINT")
    sort = f"Nullable({sort})" if engine.dialect == "clickhouse" else sort
    engine.create(table, {"id": key, column: sort}, list(enumerate([*cells, None])))


@pytest.mark.parametrize(
    ("engine", "name"),
    [
        pytest.param(e, name, marks=marks(e))
        for e in ENGINES
        for name, case in CASES.items()
        if type_on(e, case)
    ],
    indirect=["engine"],
)
def test_column_type(engine, name):
    case = CASES[name]
    for statement in POSTGRES_TYPES if engine.dialect == "postgres" else ():
        engine.run(statement)
    create(engine, "typed", "x", type_on(engine.dialect, case), case.cells)
    model = three_rules(case.declaration, case.condition)
    expected = list(enumerate([*case.cells.values(), "gap"]))
    assert (
        sorted(engine.rows(model.compile("sql", dialect=engine.dialect, table="typed", columns=["id"])))
        == expected
    )
    result = treec.verify(model, db=engine, table="typed")
    assert result.ok, str(result)


@pytest.mark.parametrize(
    "column", ["select", "Annual Income", "a.b", 'a"b`c]', "a\\b", "größe", "t", "prediction_"]
)
def test_column_name(engine, column):
    create(engine, "named", column, BIGINT.get(engine.dialect, "BIGINT"), ["1", "9"])
    model = three_rules("number", "x > 5")
    found = engine.run(model.compile("sql", dialect=engine.dialect, table="named", bind={"x": column}))
    assert [name.lower() for name in found.names] == ["id", column.lower(), "prediction"]
    assert sorted(map(tuple, found.rows)) == [(0, 1, "no"), (1, 9, "yes"), (2, None, "gap")]


@on(*(name for name in ENGINES if name != "bigquery"))  # ZetaSQL has no schemas
def test_table_in_a_schema(engine):
    schema = quoted(DIALECTS[engine.dialect], "order")
    if engine.dialect == "sqlite":
        engine.run(f"ATTACH ':memory:' AS {schema}")
    else:
        engine.run(
            f"CREATE {'DATABASE' if engine.dialect == 'clickhouse' else 'SCHEMA'} IF NOT EXISTS {schema}"
        )
    create(engine, f"{schema}.loans", "x", BIGINT.get(engine.dialect, "BIGINT"), ["9"])
    sql = three_rules("number", "x > 5").compile("sql", dialect=engine.dialect, table="order.loans")
    assert sorted(engine.rows(sql)) == [(0, 9, "yes"), (1, None, "gap")]


@on("mysql", "mariadb")
def test_a_mysql_timestamp_outside_utc_is_reported_and_the_remedy_works(engine):
    create(engine, "zoned", "x", "TIMESTAMP(6) NULL", ["2024-01-01 19:00:00", "2024-01-01 18:59:59.999999"])
    model = three_rules("date", "x >= 2024-01-02")
    with pytest.raises(treec.TreecError, match="session's time zone") as raised:
        treec.verify(model, db=engine, table="zoned")
    remedy = str(raised.value).partition("bind_sql as: ")[2].replace("the_column", "x")
    sql = model.compile("sql", dialect=engine.dialect, table="zoned", columns=["id"], bind_sql={"x": remedy})
    assert sorted(engine.rows(sql)) == [(0, "yes"), (1, "no"), (2, "gap")]


@on("mysql", "mariadb")
def test_labels_do_not_depend_on_the_sql_mode(engine):
    model = three_rules(r'category ["a\\b", "end\\"]', r'x = "end\\"')
    ((mode,),) = engine.rows("SELECT @@sql_mode")
    engine.run("SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'")
    try:
        assert treec.verify(model, db=engine).ok
    finally:
        engine.run(f"SET sql_mode = '{mode}'")
