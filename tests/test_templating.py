import ast
import random
import re

from generator.templating import indented, python_literal, python_sql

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


def test_a_project_can_override_a_template(workdir):
    files = {"project.yml": "project: shop", "b/p.py": "def load(run): pass"}
    workdir.write(files | {"_templates/loads/python.py.j2": "print({{ load.name | py }})\nrun.call({{ module | py }})"})
    workdir.ok("build")
    assert workdir.files()["notebooks/b/p.py"].endswith(b'    print("p")\n    run.call("b/p")\n')
    workdir.write({"_templates/loads/python.py.j2": "fine\n{{ modul }}"})
    assert workdir.refused() == "metadata/_templates/loads/python.py.j2:2: this template failed: 'modul' is undefined\n"
