"""The rule for types, against Python's own arithmetic: a value is kept exactly, or it becomes null."""

import json
import random
import struct
from datetime import UTC, date, datetime
from decimal import Context, Decimal

import pytest

from generator.runtime.column_types import holds, widened_for, widens
from generator.runtime.conversions import as_text, conversion
from generator.runtime.parsing import Notation, parsed

RANGES = {"tinyint": 2**7, "smallint": 2**15, "int": 2**31, "bigint": 2**63}
DECIMALS = {"decimal(5,2)": (5, 2), "decimal(2,2)": (2, 2), "decimal(20,0)": (20, 0), "decimal(38,10)": (38, 10)}
EXACT_TYPES = [*RANGES, *DECIMALS]
WIDE = Context(prec=400)


def fits(number, kind):
    if kind in RANGES:
        return number == int(number) and -RANGES[kind] <= number < RANGES[kind]
    precision, scale = DECIMALS[kind]
    units = number.scaleb(scale, WIDE)
    return units == int(units) and abs(int(units)) < 10**precision


def number_texts(count):
    chance = random.Random(12)

    def figures(most):
        return "".join(chance.choices("0000123456789", k=chance.randint(0, most)))

    texts = ["0E-10", "1E+2", "-1.5e1", "1e38", "127", "128", "-128", "-.0", "9223372036854775808", "999.995", "1e-99"]
    while len(texts) < count:
        mantissa = figures(chance.choice([2, 4, 22])) + chance.choice(["", ".", "." + figures(12), "." + figures(2)])
        exponent = chance.choice(["", "", f"e{chance.randint(-4, 4)}", f"E{chance.randint(-30, 30):+03}"])
        if mantissa.strip("."):
            texts.append(chance.choice(["", "", "-", "+"]) + mantissa + exponent)
    return texts


def evaluate(spark, texts, *expressions):
    """Each expression of the column `v`, for each text."""
    rows = spark.createDataFrame(list(enumerate(texts)), "n int, v string")
    named = [f"{expression} AS e{number}" for number, expression in enumerate(expressions)]
    return [tuple(row)[1:] for row in sorted(rows.selectExpr("n", *named).collect(), key=lambda row: row[0])]


def type_of(spark, kind):
    return spark.sql(f"select cast(null as {kind}) as v").schema[0].dataType


@pytest.mark.on_spark
@pytest.mark.parametrize("mark", [".", ","])
def test_a_number_in_any_form_is_exact_or_null(spark, mark):
    texts = number_texts(1500)
    notation = Notation(mark, "." if mark == "," else None)
    found = evaluate(spark, [t.replace(".", mark) for t in texts], *(parsed("v", k, notation) for k in EXACT_TYPES))
    for text, values in zip(texts, found, strict=True):
        number = Decimal(text)
        assert values == tuple(number if fits(number, kind) else None for kind in EXACT_TYPES), text


@pytest.mark.on_spark
def test_what_is_no_number_is_null(spark):
    texts = ["-", ".", "e5", "1e", "1e1.5", "1.2.3", "1,5", "1 000", "0x10", "1d", "1f", "NaN", "Infinity", "\uff11"]
    found = evaluate(spark, texts, *(parsed("v", kind, Notation()) for kind in ("int", "decimal(9,2)", "double")))
    assert found == [(None, None, None)] * len(texts)


@pytest.mark.on_spark
def test_a_float_must_give_back_the_digits_that_were_delivered(spark):
    def single(text):
        return struct.unpack("f", struct.pack("f", float(text)))[0]

    chance = random.Random(3)
    doubles = [repr(chance.uniform(-1, 1) * 10.0 ** chance.randint(-300, 15)) for _ in range(200)]
    singles = [f"{single(chance.uniform(-1, 1) * 10.0 ** chance.randint(-30, 6)):.9g}" for _ in range(200)]
    in_both = ["0.1", "-0.0", "0e400", "16777216", "3.4028235E38", "1.5000000000000000000000", "1e-5", *singles]
    only_double = ["16777217", "1234567.89", "0.123456789", "1e39", "1e-50", "9007199254740991", "0.30000000000000004"]
    in_neither = ["9007199254740993", "9007199254740993.0", "0.123456789012345678", "1e400", "1e-400"]
    both = [parsed("v", kind, Notation()) for kind in ("double", "float")]
    assert evaluate(spark, in_both + only_double + in_neither, *both) == [
        *((float(text), single(text)) for text in in_both),
        *((float(text), None) for text in only_double),
        *[(None, None)] * len(in_neither),
    ]
    assert evaluate(spark, doubles, both[0]) == [(float(text),) for text in doubles]


@pytest.mark.on_spark
@pytest.mark.parametrize("given", ["bigint", "decimal(38,10)", "double"])
def test_a_typed_number_is_exact_or_null(spark, given):
    if given == "double":  # Up to 15 digits, a double is the number that was written.
        numbers = [n for n in map(Decimal, number_texts(600)) if len(n.as_tuple().digits) <= 15 and abs(n) < 2**53]
    else:
        numbers = [n for n in map(Decimal, number_texts(600)) if fits(n, given)]
    texts = [f"{number.normalize(WIDE):f}" for number in numbers]
    kind = type_of(spark, given)
    casts = [conversion(f"CAST(v AS {given})", kind, wanted, "''", "''").value for wanted in (*EXACT_TYPES, "boolean")]
    for number, values in zip(numbers, evaluate(spark, texts, *casts), strict=True):
        wanted = [number if fits(number, kind) else None for kind in EXACT_TYPES]
        assert list(values) == [*wanted, {0: False, 1: True}.get(number)], number


@pytest.mark.on_spark
def test_other_typed_values(spark):
    spark.conf.set("spark.sql.session.timeZone", "Europe/Berlin")
    cases = [
        ("timestamp_ntz", "2026-03-01 12:00:00", "timestamp", datetime(2026, 3, 1, 11, tzinfo=UTC)),
        ("date", "2026-03-01", "timestamp", datetime(2026, 2, 28, 23, tzinfo=UTC)),
        ("bigint", "86400", "timestamp", datetime(1970, 1, 2, tzinfo=UTC)),
        ("timestamp", "2026-03-01 00:00:00", "date", date(2026, 3, 1)),
        ("timestamp", "2026-03-01 00:00:01", "date", None),
        ("date", "2026-03-01", "int", None),
        ("int", "2026", "date", None),
        ("bigint", "9007199254740993", "double", None),
        ("bigint", "9223372036854775807", "double", None),
        ("double", "9223372036854775808", "bigint", None),
        ("int", "16777217", "float", None),
        ("double", "0.5", "float", 0.5),
        ("double", "0.123456789", "float", None),
        ("double", "Infinity", "float", float("inf")),
        ("double", "NaN", "int", None),
        ("double", "NaN", "decimal(9,2)", None),
        ("float", "0.1", "decimal(9,2)", Decimal("0.1")),
        ("decimal(38,2)", "12345678901234567.89", "double", None),
        ("decimal(38,18)", "0.1", "double", 0.1),
        ("decimal(20,18)", "0.123456789012345678", "double", None),
        ("boolean", "true", "int", 1),
        ("string", " 1.50 ", "decimal(9,1)", Decimal("1.5")),
        ("string", "1.55", "decimal(9,1)", None),
        ("string", "-Infinity", "double", float("-inf")),
    ]
    values = [
        conversion(f"CAST(concat(v, '{text}') AS {given})", type_of(spark, given), wanted, "''", "''").value
        for given, text, wanted, _ in cases
    ]
    [found] = evaluate(spark, [""], *values)
    found = [value.astimezone(UTC) if isinstance(value, datetime) else value for value in found]
    assert [(*case[:3], value) for case, value in zip(cases, found, strict=True)] == cases


@pytest.mark.on_spark
def test_a_time_is_neither_cut_nor_moved(spark):
    spark.conf.set("spark.sql.session.timeZone", "Europe/Berlin")
    cases = [
        ("date", None, "2026-3-1", "2026-03-01"),
        ("date", None, "2026-03-01 00:00:00.000", "2026-03-01"),
        ("date", None, "2026-03-01 00:00:01", None),
        ("date", None, "2026", None),
        ("date", "d.M.yyyy HH:mm", "1.3.2026 00:00", "2026-03-01"),
        ("date", "d.M.yyyy HH:mm", "1.3.2026 10:00", None),
        ("timestamp", None, "2026-03-01", "2026-03-01 00:00:00"),
        ("timestamp", None, "2026-03-01 00:30", "2026-03-01 00:30:00"),
        ("timestamp", None, "2026-03-01T10:00:00.1234560", "2026-03-01 10:00:00.123456"),
        ("timestamp", None, "2026-03-01T10:00:00.1234567", None),
        ("timestamp", None, "2026-03-29 02:30:00", None),
        ("timestamp", None, "2026-03-29T02:30:00Z", "2026-03-29 04:30:00"),
        ("timestamp", "d.M.yyyy HH:mm", "29.3.2026 01:30", "2026-03-29 01:30:00"),
        ("timestamp", "d.M.yyyy HH:mm", "29.3.2026 02:30", None),
        ("timestamp", "d.M.yyyy HH:mm", "soon", None),
        ("timestamp_ntz", None, "2026-03-01T10:00:00.5", "2026-03-01 10:00:00.5"),
        ("timestamp_ntz", None, "2026-03-01T10:00:00+02:00", None),
    ]
    values = [parsed("v", kind, Notation(), pattern, "Europe/Berlin") for kind, pattern, _, _ in cases]
    found = evaluate(spark, [case[2] for case in cases], *(f"CAST({value} AS STRING)" for value in values))
    assert [(*case[:3], found[number][number]) for number, case in enumerate(cases)] == cases


@pytest.mark.on_spark
def test_a_nested_value_has_one_text_on_every_engine(spark):
    value = """named_struct(
        'a "b"', cast(null as int), 'money', 1.50, 'big', 12345678.5D, 'small', -0.00012D, 'nan', cast('NaN' as double),
        'on', true, 'text', 'ü"\\n', 'day', date'2026-03-01', 'at', timestamp'2026-03-01 01:02:03.123456',
        'noon', timestamp'2026-03-01 12:00:00', 'none', slice(array(1), 2, 1),
        'list', array(array(named_struct('x', 1), null), null), 'by', map(1, array('x', null)))"""
    rows = spark.sql(f"select {value} as v")
    [(text,)] = rows.selectExpr(f"{as_text('v', rows.schema[0].dataType)} AS text").collect()
    assert text == (
        r'{"a \"b\"":null,"money":1.50,"big":1.23456785E7,"small":-1.2E-4,"nan":"NaN","on":true,"text":"ü\"\n",'
        '"day":"2026-03-01","at":"2026-03-01T01:02:03.123456Z","noon":"2026-03-01T12:00:00.000Z","none":[],'
        '"list":[[{"x":1},null],null],"by":{"1":["x",null]}}'
    )
    assert json.loads(text)["big"] == 12345678.5


def test_only_a_widening_that_delta_has_is_tried():
    assert widened_for("bigint", "decimal(3,1)") == "decimal(21,1)"
    assert widened_for("decimal(38,0)", "decimal(3,1)") is None
    assert widened_for("float", "int") == "double"
    assert widened_for("float", "bigint") is None


def test_a_type_holds_another_only_if_its_extremes_fit():
    extremes = {kind: [Decimal(limit - 1), Decimal(-limit)] for kind, limit in RANGES.items()}
    extremes |= {kind: [Decimal(10**size - 1).scaleb(-scale, WIDE)] for kind, (size, scale) in DECIMALS.items()}
    for narrow, values in extremes.items():
        for wide in EXACT_TYPES:
            assert holds(wide, narrow) == all(fits(value, wide) for value in values), (narrow, wide)
            wider = None if holds(narrow, wide) else widened_for(narrow, wide)
            assert wider is None or (widens(narrow, wider) and holds(wider, narrow) and holds(wider, wide))
