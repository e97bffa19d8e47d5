import shutil

import pytest

from generator.explain.run_page import lanes, run_page
from generator.runs.runs import Attempt, JobRun, Node, TimeSpan
from generator.runtime.records import Record

HOSTILE = '<img src=x onerror="document.title=1">'
#: A minute's work, a night's wait, and a repair of another minute.
RUN = JobRun(
    7, "nightly", "success", {"dt": "2026-03-01", "row_audit_id": "7"}, (TimeSpan(0, 60), TimeSpan(30_000, 30_060))
)
LOADS = (
    Node("a", (Attempt("success", TimeSpan(0, 30), url="javascript:alert(1)"),)),
    Node("c", (Attempt("success", TimeSpan(0, 60)),)),
    Node(
        "b",
        (Attempt("failed", TimeSpan(30, 60), "write", HOSTILE), Attempt("success", TimeSpan(30_000, 30_060))),
        ("a",),
    ),
)
TREE = Node("nightly", (Attempt("success"),), children=(Node("marts_1", (Attempt("success"),), children=LOADS),))


def test_lanes_follow_the_dependencies():
    assert [[load.name for load in lane] for lane in lanes(LOADS)] == [["a", "b"], ["c"]]


@pytest.mark.browser
def test_the_page_in_a_browser(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    failures = [("b", "write"), ("b", "read"), ("b", "write"), ("a", "read")]
    records = [Record(load, status="error", failed_stage=stage) for load, stage in failures]
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(run_page(RUN, TREE, records))
        lane = page.locator(".lane").first.bounding_box()
        boxes = [bar.bounding_box() for bar in page.locator(".lane").first.locator(".bar").all()]
        shares = [
            (round((box["x"] - lane["x"]) / lane["width"], 2), round(box["width"] / lane["width"], 2)) for box in boxes
        ]
        assert shares == [(0, 0.25), (0.25, 0.25), (0.5, 0.5)]
        assert page.locator(".repair").inner_text() == "repair 1, 8h 19m later"
        assert (page.locator("pre").inner_text(), page.locator("img, [href]").count()) == (HOSTILE, 0)
        rows = page.locator("#failures tr").all_inner_texts()
        assert rows == ["Load\tread\twrite\tAll", "b\t1\t2\t3", "a\t1\t\t1"]
