"""The JSON reader by itself."""

import io
import json
import random

import pytest

from generator.runtime import json_files
from generator.runtime.errors import RunError
from generator.runtime.fields import Fields


def read(text, **fields):
    wanted = Fields({"id": "id", "v": "v"}, **fields)
    content = io.BytesIO(text if isinstance(text, bytes) else text.encode())
    return list(json_files.records("f.json", content, wanted, array=False))


def some_value(chance, depth=0):
    sort = chance.randrange(6 if depth < 3 else 4)
    if sort == 0:
        return chance.choice([None, True, False])
    if sort == 1:
        return chance.choice([chance.randint(-(10**30), 10**30), chance.random(), 1e-30])
    if sort < 4:
        return "".join(chance.choices('a1 ü"\\\n]},\u2028\U0001f600', k=chance.randint(0, 5)))
    if sort == 4:
        return [some_value(chance, depth + 1) for _ in range(chance.randint(0, 3))]
    return {key: some_value(chance, depth + 1) for key in chance.sample("zyxü", chance.randint(0, 3))}


@pytest.mark.parametrize("chunk", [1, 7, 2**20])
def test_a_value_has_one_text_however_its_file_is_laid_out(monkeypatch, chunk):
    monkeypatch.setattr(json_files, "_CHUNK", chunk)
    chance = random.Random(chunk)
    rows = [{"id": number, "v": [some_value(chance)]} for number in range(300)]
    wanted = [[str(row["id"]), json.dumps(row["v"], ensure_ascii=False, separators=(",", ":"))] for row in rows]
    assert read("\r\n".join(map(json.dumps, rows))) == wanted
    assert read("\ufeff" + json.dumps(rows, indent=2, ensure_ascii=False)) == wanted
    assert read(json.dumps(rows)) == wanted


def test_numbers_keep_their_digits_and_keys_their_order():
    text = '{"ID": 1.10, "v": {"z": 12345678901234567890.10, "a": 1E+2, "z": null}}\n{"id": true}\n{}'
    assert read(text) == [["1.10", '{"z":12345678901234567890.10,"a":1E+2,"z":null}'], ["true", None], [None, None]]
    assert read("[]\n") == []


def test_records_of_more_shapes_than_are_remembered(monkeypatch):
    monkeypatch.setattr(json_files, "_MOST_SHAPES", 2)
    text = '{"id": 1, "v": 2}{"v": 3, "id": 4}{"x": 0, "id": 5}{"id": 6, "v": 7}'
    assert read(text) == [["1", "2"], ["4", "3"], ["5", None], ["6", "7"]]


def test_an_open_string_does_not_take_in_the_rest_of_the_file(monkeypatch):
    monkeypatch.setattr(json_files, "_CHUNK", 8)
    monkeypatch.setattr(json_files, "LONGEST_RECORD", 100)
    content = io.BytesIO(b'{"id": "' + b"x" * 100_000)
    monkeypatch.setattr(content, "close", lambda: None)
    with pytest.raises(RunError, match="line 1: Unterminated string"):
        list(json_files.records("f.json", content, Fields({"id": "id"}), array=False))
    assert content.tell() < 50_000


def test_a_number_is_no_text_in_the_notation_of_the_stage():
    assert read('{"id": 1.234, "v": 1.5}{"id": "1.234"}', decimal_marks={"id": ","}) == [
        ["1,234", "1.5"],
        ["1.234", None],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "f.json is empty"),
        (" \n", "f.json is empty"),
        ('{"id": 1, "v": 1}\n{"id": 2, "v": \n{"id": 3, "v": 1}\n', "line 4, in the record from line 2"),
        ('{"id": 1, "v": 1}\n{"id": 2, "v": 01}\n', "line 2"),
        ('[{"id": 1, "v": 1},\n{"id": 2, "v": 1}', "line 2"),
        ('[{"id": 1, "v": 1},]', "line 1"),
        ('{"id": 1, "v": 1}\nnull\n', "line 2: expected an object, not null"),
        ('{"id": 1, "v": 1, "v": 2}', "f.json has 2 columns named `v`"),
        ('{"id": 1, "w": 1}', "f.json has no column `v`, only: id, w"),
        ('{"id": 1, "v": "ü"}'.encode("cp1252"), "f.json is not utf-8"),
    ],
)
def test_a_fault_is_named(monkeypatch, text, message):
    monkeypatch.setattr(json_files, "_CHUNK", 8)
    with pytest.raises(RunError, match=message):
        read(text)
