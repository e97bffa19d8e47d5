import pytest

from generator import runtime as genrun
from generator.runtime.sql import literal, name_parts, quoted


def test_a_name_with_a_backtick_or_a_dot_survives_quoting():
    assert quoted("a`b", "c.d") == "`a``b`.`c.d`"
    assert name_parts("`a``b`.`c.d`") == ["a`b", "c.d"]


@pytest.mark.on_spark
def test_the_engine_reads_a_literal_as_the_text_that_it_was(spark):
    text = "".join(map(chr, range(128))) + "\r\n${x}\\u0041\u2028"
    assert spark.sql(f"select {literal(text)} as text").collect()[0][0] == text


def test_a_parameter_is_not_filled_into_a_longer_name():
    sql = genrun.Sql("select :day, :day_before", ":day", ":day_before")
    assert sql.filled({"day": "2", "day_before": "1"}, name_parts) == "select '2', '1'"
