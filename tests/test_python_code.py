import ast
import random
import re

from generator.python_code import indented, python_keyword, python_literal, python_sql

SCRAPS = [
    '"""', '"', "'", "\\", "\n", "\r", "\t", " ", "# COMMAND ----------", "# MAGIC", "\u2028", "\x0c", "é",
    "😀", "a", "{", "%",
]  # fmt: skip


def texts():
    chance = random.Random(1)
    return ["".join(chance.choices(SCRAPS, k=chance.randint(0, 6))) for _ in range(2000)]


def evaluated(literal):
    code = "if True:\n" + indented(f"value = ({literal})")
    assert not re.search("# (COMMAND|MAGIC)", code)
    return ast.literal_eval(ast.parse(code).body[0].body[0].value)


def test_any_text_survives_as_python():
    assert [evaluated(python_literal(text)) for text in texts()] == texts()


def test_any_sql_literal_survives_in_a_notebook():
    for text in texts():
        quoted = "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
        assert evaluated(python_sql(f"select {quoted}", 0)).strip() == f"select {quoted}"


def test_a_long_value_gets_a_line_for_each_item():
    value = {"short": [1, 2], "long": [f"column_{number}" for number in range(20)], "texts": texts()[:50]}
    code = python_keyword(value, "value", 0)
    assert code.startswith('value={\n    "short": [1, 2],\n    "long": [\n        "column_0",\n')
    assert evaluated(code.removeprefix("value=")) == value
