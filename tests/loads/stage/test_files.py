"""Files as people save them give the clean file's rows, or an error that names the cause."""

import pytest

from tests.loads.vault.warehouses import assert_errors, define, texts

pytestmark = pytest.mark.on_spark

CLEAN = 'id,name,born,credit\n1,"Müller, ""Jo""",1985-02-14,1200.50\n2,,,\n'
ROWS = ['1 Müller, "Jo" 1985-02-14 1200.50', "2 - - -"]
COLUMNS = "{id: int, name: string, born: date, credit: 'decimal(10,2)'}"
GERMAN = 'Export vom 1.3.\r\n\r\nID;Name;Born;Credit\r\n1;"Müller, ""Jo""";14.2.1985;1.200,5\r\n2;;;\r\n'
SAME_ROWS = {
    "windows.csv": b"\xef\xbb\xbf" + CLEAN.replace("id", '"id"', 1).replace("\n", "\r\n\r\n").encode() + b",,,\r\n",
    "shuffled.csv": b' CREDIT ,extra,Born,NAME, Id\n1200.500,x, 1985-02-14 ,"M\xc3\xbcller, ""Jo""",+1.0\n,, ,,2',
    "spaces.csv": f"\n{CLEAN}  \n".encode(),
    "unnamed.csv": CLEAN.replace("\n", ",,\n").encode(),
}
JSON = '{"ID": 1, "name": "Müller, \\"Jo\\"", "born": "1985-02-14", "credit": 1200.50}', '{"ID": "2", "born": null}'


def stages(sources):
    return "\n".join(f"{name}: {{stage: {{{source}, columns: {COLUMNS}}}}}" for name, source in sources.items())


def test_every_form_of_a_file_gives_the_same_rows(workdir, local, spark):
    files = {f"many/{name}": content for name, content in SAME_ROWS.items()}
    files |= {
        "german.csv": GERMAN.encode("cp1252"),
        "lines.json": "\n\n".join(JSON),
        "array.json": "[\n" + ",\n".join(JSON) + "]",
    }
    workdir.write(files, "in/20260301")
    typed = "1L as Id, 'Müller, \"Jo\"' as name, date'1985-02-14' as born, 1200.5D as credit"
    spark.sql(f"select {typed} union all select 2L, null as a, null as b, null as c").write.parquet(
        f"{workdir.path}/in/p"
    )
    german = "delimiter: ';', encoding: cp1252, title_rows: 1, date_format: d.M.yyyy, decimal: ',', thousands: ."
    sources = {
        "many": "csv: 'in/{dt:%Y%m%d}/many/*.csv'",
        "german": f"csv: {{path: in/20260301/german.csv, {german}}}",
        "lines": "json: in/20260301/lines.json",
        "listed": "json: {path: in/20260301/array.json, array: true}",
        "typed": "parquet: in/p",
    }
    define(workdir, stages(sources))
    local.run()
    for name in sources:
        found = texts(local, f"select id, name, born, credit from v.{name}")
        assert found == sorted(ROWS * (len(SAME_ROWS) if name == "many" else 1)), name


def test_a_bad_file_fails_with_its_cause_and_stores_nothing(workdir, local):
    files = {
        "column": (CLEAN.replace("born", "birth"), "in/column.csv has no column `born`, only: id, name, birth"),
        "twice": (CLEAN.replace("credit", "ID"), "in/twice.csv has 2 columns named `id`"),
        "day": (CLEAN.replace("02-14", "02-30"), 'in/day.csv: "1985-02-30" in the column `born` is no date'),
        "cents": (CLEAN.replace(".50", ".505"), '"1200.505" in the column `credit` is no decimal(10,2)'),
        "short": (CLEAN + "3,Eva\n", "in/short.csv:4: this row has 2 fields, and the header has 4"),
        "quote": (CLEAN + '3,Eva,,"1\n4,Max,,\n', "in/quote.csv:4: a quote is not closed"),
        "latin": (CLEAN.encode("cp1252"), "in/latin.csv is not utf-8 text; set `encoding`"),
        "zero": (CLEAN.replace("1200.50", '"0,125"'), '"0,125" in the column `credit` is no decimal(10,2)'),
        "empty": ("", "in/empty.csv is empty"),
    }
    workdir.write({f"{name}.csv": content for name, (content, _) in files.items()} | {"cut.json": JSON[0][:-9]}, "in")
    sources = {name: f"csv: in/{name}.csv" for name in (*files, "missing")}
    define(workdir, stages(sources | {"cut": "json: in/cut.json", "zero": "csv: {path: in/zero.csv, thousands: ','}"}))
    messages = {name: message for name, (_, message) in files.items()}
    assert_errors(
        local.attempt(), missing="there is no file in/missing.csv", cut="in/cut.json cannot be read", **messages
    )
    assert local.rows("select id from v.day union all select id from v.short") == []
