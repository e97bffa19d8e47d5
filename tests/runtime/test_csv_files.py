"""The CSV reader by itself, and the promise that an engine reads a plain file as the reader does."""

import csv
import io
import random

import pytest

from generator.runtime import csv_files
from generator.runtime.csv_files import CsvLayout, is_plain, records
from generator.runtime.errors import RunError


def read(text, **layout):
    return list(records("f.csv", io.BytesIO(text.encode()), CsvLayout(**layout)))[1:]


@pytest.mark.parametrize(
    ("text", "layout", "rows"),
    [
        ('id,name\n1, "Joe, Jr."\n', {}, [["1", "Joe, Jr."]]),
        ('id,size\n1,5" disk\n2,3" disk\n', {}, [["1", '5" disk'], ["2", '3" disk']]),
        ('id,note\r\n1,"a\r\nb"\r2,c\n', {}, [["1", "a\r\nb"], ["2", "c"]]),
        ('id,note\n1,"Left\n2,"Gone\n', {"quote": ""}, [["1", '"Left'], ["2", '"Gone']]),
        ('id,note\n1,"say \\"hi\\""\n2,a\\,b\\\\\n', {"escape": "\\"}, [["1", 'say "hi"'], ["2", "a,b\\"]]),
        ("id,path\n1,C:\\temp\n", {"escape": "\\"}, [["1", "C:\\temp"]]),
        ("id,n\n1,5\nTotal,5\n", {"footer_rows": 1}, [["1", "5"]]),
        ('Title\nid,n\n1,5\n\n1 row of 5" disks\n\n,\n', {"title_rows": 1, "footer_rows": 2}, [["1", "5"]]),
        ("id,n\nTotal,0", {"footer_rows": 1}, []),
        ("id n note\n1  x\n", {"delimiter": " "}, [["1", "", "x"]]),
    ],
)
def test_settings_give_the_values(text, layout, rows):
    assert read(text, **layout) == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,note\n1,"Left\n2,signed\n3,"Gone\n4,signed\n', "f.csv:2: a quote is not closed"),
        ('id,note\n1,x\n2,"say \\"hi\\""\n', "f.csv:3: .* set `escape`"),
        ('id,note\n1,"a"b\n', "f.csv:2: a quote is not closed"),
        ('id,note\n1,"a\nb"\n2 rows\n', "f.csv:4: this row has 1 fields, .* `footer_rows`"),
        ("id,note\n1\n2,a,b\n", "f.csv:2: this row has 1 fields"),
    ],
)
def test_a_fault_is_given_with_its_line_and_is_never_left_to_the_engine(text, message):
    with pytest.raises(RunError, match=message):
        read(text)
    assert not is_plain(io.BytesIO(text.encode()), CsvLayout(), 2)


def test_bytes_that_are_not_utf_8_are_never_left_to_the_engine():
    assert not is_plain(io.BytesIO("id,name\n1,Zoë\n".encode("cp1252")), CsvLayout(), 2)


def test_an_open_quote_does_not_take_in_the_rest_of_the_file(monkeypatch):
    monkeypatch.setattr(csv_files, "LONGEST_VALUE", 1000)
    with pytest.raises(RunError, match=r"f\.csv:2: .*larger than field limit"):
        read('id,note\n1,"open\n' + "2,x\n" * 1000)


def written(chance, width, line_end):
    """A file as some program writes it, and the rows in it."""
    pieces = ["a", "ü", " ", ",", '"', '"', "\n", "\\", "#", "\t", "\u2028", "'", "null"]
    rows = [[f"h{number}" for number in range(width)]]
    for _ in range(chance.randint(0, 4)):
        rows.append(["".join(chance.choices(pieces, k=chance.randint(0, 4))) for _ in range(width)])
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end, quoting=chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])).writerows(rows)
    return text.getvalue(), rows[1:]


def damaged(chance, text):
    at = chance.randint(text.index("\n") + 1, len(text))
    return (
        text[:at]
        + chance.choice(['"', '"', ",", "\n", "\r", "\r\n", " ", "\0", ""])
        + text[at + chance.randint(0, 1) :]
    )


def with_values(rows):
    trimmed = [tuple((value or "").strip(" ") for value in row) for row in rows]
    return sorted(filter(any, trimmed))


@pytest.mark.parametrize("chunk", [40, 2**20])
def test_what_a_program_writes_is_plain_and_is_read_back(monkeypatch, chunk):
    monkeypatch.setattr(csv_files, "_CHUNK", chunk)
    chance = random.Random(chunk)
    for _ in range(500):
        width = chance.randint(1, 3)
        text, rows = written(chance, width, chance.choice(["\n", "\r\n"]))
        assert with_values(read(text)) == with_values(rows), text
        assert is_plain(io.BytesIO(text.encode()), CsvLayout(), width), text


@pytest.mark.on_spark
@pytest.mark.parametrize(("width", "line_end"), [(1, "\n"), (3, "\n"), (3, "\r\n")])
def test_the_engine_reads_a_plain_file_as_the_reader_does(spark, tmp_path, width, line_end):
    chance, wanted, refused = random.Random(width), [], 0
    (tmp_path / "plain").mkdir()
    for number in range(400):
        text = damaged(chance, written(chance, width, line_end)[0])
        if is_plain(io.BytesIO(text.encode()), CsvLayout(), width):
            (tmp_path / f"plain/{number}.csv").write_bytes(text.encode())
            wanted += read(text)
        else:
            refused += 1
    reader = spark.read.schema(", ".join(f"c{number} string" for number in range(width)))
    found = reader.options(**CsvLayout().for_spark()).csv(str(tmp_path / "plain")).collect()
    assert 100 < refused < 350
    assert with_values(found) == with_values(wanted)
