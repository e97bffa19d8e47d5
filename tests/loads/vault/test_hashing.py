"""Hashes are stored for years, so each profile is pinned to values that were computed without it."""

from hashlib import sha256

import pytest

from generator.model.hashing import PROFILES, Value, is_given

pytestmark = pytest.mark.on_spark


def text(value):
    return Value("CAST(NULL AS STRING)" if value is None else f"'{value}'", "string")


def evaluated(spark, expressions):
    return list(spark.sql(f"SELECT {', '.join(f'{sql} AS c{n}' for n, sql in enumerate(expressions))}").collect()[0])


def test_automate_dv_gives_the_hashes_of_that_tool(spark):
    profile, number = PROFILES["automate_dv"], Value("1001", "int")
    vectors = [
        (profile.key([number]), "B8C37E33DEFDE51CF91E1E03E51657DA"),
        (profile.key([text("  abc-1 ")]), "12FB63C3A951F09E8BBC745F54DE545A"),
        (profile.key([text("PStSÜßKARTOFFEL ")]), "4F787FE3A9344E1DD44B9FAC1AF34D65"),
        (profile.key([number, text(None)]), "C570B17597E265F77B8EC4B29B0D46FF"),
        (profile.key([number, text("")]), "C570B17597E265F77B8EC4B29B0D46FF"),
        (f"coalesce({is_given([text(None), text(' ')])}, false)", False),
        (profile.key([text("a||b"), text("c")]), "6610259A5EFA4F8C32385179D4DE0B68"),
        (profile.key([text("a"), text("b||c")]), "6610259A5EFA4F8C32385179D4DE0B68"),
        (
            profile.hashdiff({"names": text("Bob"), "name_2": text("x"), "age": Value("42", "int")}),
            "60D2A83D49A3D65658D3881FA98D0079",
        ),
        (profile.hashdiff(dict.fromkeys("abc", text(None))), "3C92E664B39D90428DBC94975B5DDA58"),
    ]
    assert evaluated(spark, [sql for sql, _ in vectors]) == [wanted for _, wanted in vectors]


def test_our_profile_hashes_the_documented_text(spark):
    profile = PROFILES["bundlegen_v1"]
    typed = {
        "at": Value("CAST('2026-03-01T13:00:00+01:00' AS TIMESTAMP)", "timestamp"),
        "day": Value("DATE'2026-03-01'", "date"),
        "price": Value("CAST(2 AS DECIMAL(10,2))", "decimal(10,2)"),
        "ok": Value("true", "boolean"),
        "raw": Value("CAST('a' AS BINARY)", "binary"),
    }
    vectors = [
        (profile.key([text(" abc-1 ")]), "ABC-1"),
        (profile.key([text("a|b"), text("c")]), "A%7CB|C"),
        (profile.key([text("a"), text("b|c")]), "A|B%7CC"),
        (profile.key([text("a%7Cb"), text("c")]), "A%257CB|C"),
        (profile.key([text(None), Value("7", "int")]), "|7"),
        (profile.hashdiff({"b": text("Bob "), "a": text("")}), "a=|b=Bob "),
        (profile.hashdiff({"b": text("Bob "), "a": text(None)}), "b=Bob "),
        (profile.hashdiff(typed), "at=1772366400000000|day=2026-03-01|ok=true|price=2.00|raw=61"),
    ]
    spark.conf.set("spark.sql.session.timeZone", "America/Lima")
    assert evaluated(spark, [sql for sql, _ in vectors]) == [sha256(each.encode()).hexdigest() for _, each in vectors]
