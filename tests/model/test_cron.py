import pytest

from generator.model.cron import check_quartz


@pytest.mark.parametrize(
    "cron",
    [
        "0 0/15 * * * ?", "0 0 22-2 ? * mon-fri", "0 0 0 L * ?", "0 0 0 LW * ?", "0 0 0 15W * ?", "0 0 0 ? * 6L",
        "0 0 0 ? * FRI#3", "44 0 0 29 FEB ? 2028-2040", "*/10 * * ? * *",
    ],
)  # fmt: skip
def test_valid_quartz_is_taken(cron):
    assert check_quartz(cron) == cron


@pytest.mark.parametrize(
    "cron",
    [
        "", "* * * * * ?", "0 60 0 * * ?", "0 0 0 0 * ?", "0 0 0 ? * 0", "0 0 0 ? * ?", "0 0 0 1 * MON",
        "0 0/0 0 * * ?", "0 0 0 ? * MON#6", "? 0 0 * * ?", "0 0 0 * * ? 1900", "0 0, 0 * * ?",
    ],
)  # fmt: skip
def test_invalid_quartz_is_refused(cron):
    with pytest.raises(ValueError, match=r"Quartz|`\?`|seconds apart"):
        check_quartz(cron)


@pytest.mark.parametrize(
    ("unix", "quartz"), [("*/5 * * * *", "0 */5 * * * ?"), ("0 2 * * 0", "0 0 2 ? * SUN"), ("0 2 1 * *", "0 0 2 1 * ?")]
)
def test_the_suggested_form_of_a_five_field_cron_is_valid(unix, quartz):
    with pytest.raises(ValueError) as refusal:
        check_quartz(unix)
    assert f'"{check_quartz(quartz)}"' in str(refusal.value)
