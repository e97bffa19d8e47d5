"""Compressed files, odd names, and files that Python reads for the engine."""

import bz2
import gzip
import io
import lzma
import zipfile

import pytest

from generator.runtime.file_contents import PIECE
from generator.runtime.spool import BATCH
from tests.loads.vault.warehouses import assert_errors, define, texts


def rows(number):
    return f"id,name\n{number},Zoë\n".encode()


def archive(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return packed.getvalue()


def stage(name, source):
    return f"{name}: {{stage: {{{source}, columns: {{id: int, name: string}}}}}}\n"


@pytest.mark.on_spark
def test_packed_files_and_odd_names_load(workdir, local, spark):
    files = {
        "all/a.csv.gz": gzip.compress(rows(1)) + gzip.compress("2,Zoë\n".encode()),
        "all/b.csv.bz2": bz2.compress(rows(3)),
        "all/c.csv.xz": lzma.compress(rows(4)),
        "all/D.CSV.GZ": gzip.compress(rows(5)),
        "all/e.zip": archive({"x/": "", "x/1.csv": rows(6), "2.csv": rows(7), "__MACOSX/._2.csv": "\0"}),
        "all/export[1].csv": rows(8),
        "all/export1.csv": rows(9),
        "all/{a,b}.csv": rows(10),
        "_one.json.gz": gzip.compress('{"id": 1, "name": {"first": "Zoë", "age": 7, "last": null}}'.encode()),
    }
    workdir.write(files, "in")
    spark.sql("select 1 as id, 'Zoë' as name").coalesce(1).write.parquet(f"{workdir.path}/parts")
    next((workdir.path / "parts").glob("*.parquet")).rename(workdir.path / "in/copy[1].parquet")
    define(
        workdir,
        stage("c", "csv: in/all") + stage("j", "json: in/_one.json.gz") + stage("p", "parquet: 'in/copy[1].parquet'"),
    )
    local.run()
    assert local.rows("select id, name from v.c order by id") == [(number, "Zoë") for number in range(1, 11)]
    assert local.rows("select name from v.j") == [('{"first":"Zoë","age":7,"last":null}',)]
    assert local.rows("select id, name from v.p") == [(1, "Zoë")]


@pytest.mark.engine
def test_a_file_that_cannot_be_unpacked_or_stored_is_named(workdir, local):
    faults = {
        "cut.csv.gz": (gzip.compress(rows(1) * 99)[:-9], "cut.csv.gz cannot be read: Compressed file ended"),
        "text.csv.gz": (rows(1), "text.csv.gz cannot be read: Not a gzipped file"),
        "quotes.csv.gz": (gzip.compress(b'id,name\n1,"a\n2,"b\n'), "quotes.csv.gz:2: a quote is not closed"),
        "hollow.zip": (archive({}), "hollow.zip is an archive without files"),
        "member.zip": (archive({"m.csv": "id,name\nx,y\n"}), 'member.zip/m.csv: "x" in the column `id`'),
        "other.csv.zst": (b"(\xb5/\xfd", "deliver it as .gz, .bz2, .xz or .zip"),
        "nothing.json": (b"", "nothing.json is empty"),
        "half.json": (rb'{"id": 1, "name": "\ud83d"}', "in the column `name` has half a character"),
    }
    workdir.write({name: content for name, (content, _) in faults.items()}, "in")
    loads = [stage(name.split(".")[0], f"{'json' if 'json' in name else 'csv'}: in/{name}") for name in faults]
    define(workdir, "".join(loads))
    assert_errors(local.attempt(), **{name.split(".")[0]: message for name, (_, message) in faults.items()})


@pytest.mark.on_spark
def test_more_than_a_batch_goes_through_a_table_that_is_dropped(workdir, local):
    length = BATCH // 500
    lines = "".join(f'{number};"Zoë \\"{"x" * length}\\""\n' for number in range(600))
    workdir.write({"a.csv": f"Export\nid;name\n{lines}x;bad\nTotal: 601\n".encode("cp1252")}, "in")
    source = r"csv: {path: in/a.csv, delimiter: ;, encoding: cp1252, title_rows: 1, footer_rows: 1, escape: '\'}"
    define(workdir, stage("kept", f"{source}, bad_rows: quarantine") + stage("failed", source))
    assert_errors(local.attempt(), failed='in/a.csv: "x" in the column `id`')
    found = local.rows("select id, left(name, 6) as start, length(name) as size from v.kept order by id")
    assert found == [(number, 'Zoë "x', length + 6) for number in range(600)]
    assert texts(local, "select count(*) as n from v.kept_quarantine") == ["1"]
    assert not list(workdir.path.glob(".warehouse/tables/v/*_gen_*"))


@pytest.mark.only_spark
def test_a_file_behind_a_scheme_is_checked_like_any_other(workdir, local):
    large = "id,skipped,name\n" + "".join(f"{number},{'x' * (PIECE // 2)},Zoë\n" for number in (3, 4, 5)) + "End"
    files = {"good/a[1].csv": rows(1), "good/b.csv.xz": lzma.compress(rows(2)), "bad/a.csv": 'id,name\n1,"a\n2,"b\n'}
    workdir.write(files | {"large.csv": large}, "in")
    loads = [stage(name, f"csv: 'file:{workdir.path}/in/{name}/*'") for name in ("good", "bad")]
    loads.append(stage("large", f"csv: {{path: 'file:{workdir.path}/in/large.csv', footer_rows: 1}}"))
    define(workdir, "".join(loads))
    assert_errors(local.attempt(), bad="in/bad/a.csv:2: a quote is not closed")
    assert texts(local, "select id, name from v.good") == ["1 Zoë", "2 Zoë"]
    assert texts(local, "select id, name from v.large") == ["3 Zoë", "4 Zoë", "5 Zoë"]
