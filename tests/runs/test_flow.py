import pytest

from generator.runs.flow import held_back, holds

OK, BAD, BLOCKED, OUT = "success", "failed", "upstream_failed", "excluded"
BEFORE = [[OK, OK], [OK, BAD], [BAD, BLOCKED], [OK, OUT], [BAD, OUT], [OUT, OUT], ["skipped", "not_run"]]


@pytest.mark.parametrize(
    ("run_if", "states"),
    [
        ("ALL_SUCCESS", [None, BLOCKED, BLOCKED, None, BLOCKED, OUT, None]),
        ("AT_LEAST_ONE_SUCCESS", [None, None, BLOCKED, None, BLOCKED, OUT, None]),
        ("NONE_FAILED", [None, BLOCKED, BLOCKED, None, BLOCKED, OUT, None]),
        ("ALL_DONE", [None, None, None, None, None, OUT, None]),
        ("AT_LEAST_ONE_FAILED", [OUT, None, None, OUT, None, OUT, OUT]),
        ("ALL_FAILED", [OUT, OUT, None, OUT, OUT, OUT, OUT]),
    ],
)
def test_run_if(run_if, states):
    assert [held_back(run_if, before) for before in BEFORE] == states


def test_equality_compares_text_and_order_compares_numbers():
    assert holds("NOT_EQUAL", "1.0", "1") and not holds("EQUAL_TO", "1.0", "1")
    assert holds("GREATER_THAN", "10", "9") and holds("LESS_THAN_OR_EQUAL", "1.0", "1")
