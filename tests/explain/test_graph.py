import re
import shutil

import pytest

from benchmarks.graphs import read_graph, write_metadata


def edges(chart, arrow):
    labels = dict(re.findall(r'(n\d+)\["(.+)"\]', chart))
    return sorted(
        (labels[one], labels[other]) for one, other in re.findall(rf"(n\d+) {re.escape(arrow)} (n\d+)", chart)
    )


def test_mermaid_tells_data_edges_from_thread_edges(shop):
    chart = shop.ok("graph").out
    assert edges(chart, "-->") == [
        ("customers", "people"),
        ("lines", "sales"),
        ("orders", "lines"),
        ("sales", "revenue"),
    ]
    assert edges(chart, "-.->") == [("customers", "orders"), ("people", "revenue")]
    assert re.findall(r'subgraph \w+\["(\w+)"\]', chart) == ["staging", "staging_1", "staging_2", "marts"]


def test_a_chart_can_be_narrowed(shop):
    assert edges(shop.ok("graph", "--load", "people").out, "-->") == [("customers", "people")]
    assert edges(shop.ok("graph", "--batch", "marts").out, "-->") == [("sales", "revenue")]
    assert "no load to draw" in shop.refused("graph", "--batch", "marts", "--load", "visits")


def test_a_chart_that_mermaid_would_refuse_comes_with_a_warning(workdir):
    needs = {f"n{at}": [f"n{other}" for other in range(at)] for at in range(33)}
    write_metadata(workdir.path / "metadata", needs, "flat", 4)
    assert "past Mermaid's default limits" in workdir.ok("graph").err


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, workdir):
    """Opens the working folder's graph offline. The page may raise no error, and fetch nothing but itself."""
    page = browser.new_page(offline=True, viewport={"width": 1440, "height": 860})
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: "graph.html" in request.url or faults.append(request.url))

    def open_graph(*arguments, fragment=""):
        workdir.ok("graph", "-o", "graph.html", *arguments)
        page.goto((workdir.path / "graph.html").as_uri() + fragment)
        return page

    yield open_graph
    page.close()
    assert faults == []


def lit(page, selector):
    return sorted(page.locator(selector).all_text_contents())


@pytest.mark.browser
def test_the_page_shows_lanes_edges_and_the_critical_path(tuned_shop, visit):
    page = visit()
    assert lit(page, ".job") == ["job marts", "layer 1: job staging_1", "layer 2: job staging_2"]
    assert (page.locator("#data-edges path").count(), page.locator("#thread-edges path").count()) == (2, 2)
    assert lit(page, "#tracks .critical") == ["lines", "orders", "revenue", "sales"]
    sales, revenue = (page.locator(f"#tracks [data-load={load}]").bounding_box() for load in ("sales", "revenue"))
    assert revenue["x"] == pytest.approx(sales["x"] + sales["width"], abs=1)
    assert sales["width"] == pytest.approx(2 * revenue["width"], abs=1)


@pytest.mark.browser
def test_a_click_lights_upstream_and_downstream_and_search_finds_a_table(shop, visit):
    page = visit()
    page.click("#sheet [data-load=sales]")
    assert (lit(page, "#sheet .upstream.load"), lit(page, "#sheet .downstream.load")) == (
        ["lines", "orders"],
        ["revenue"],
    )
    assert page.locator("#chosen-edges path").count() == 2
    assert "(guessed)" in page.inner_text("#panel")
    page.keyboard.press("Escape")
    page.keyboard.type("/MARTS.P")
    assert (lit(page, "#sheet .match"), lit(page, "#sheet .upstream.load")) == (["people"], [])
    page.keyboard.press("Enter")
    assert page.url.endswith("#people")


@pytest.mark.browser
def test_a_narrowed_page_opens_on_a_linked_load_and_shows_file_names_as_text(shop, visit):
    shop.write({"marts/<img src=x onerror=boom()></script>/odd.sql": "select id from marts.sales"})
    page = visit("--batch", "marts", fragment="#odd")
    assert lit(page, "#sheet .load") == ["odd", "people", "revenue", "sales"]
    assert "<img src=x onerror=boom()></script>/odd.sql" in page.inner_text("#panel")


@pytest.mark.browser
def test_the_largest_public_graph_can_be_searched_and_followed(workdir, public_data, visit):
    graph = read_graph(public_data / "graphs/gitlab_analytics.json")
    write_metadata(workdir.path / "metadata", graph.needs, "layers", 8)
    page = visit()
    corners = page.eval_on_selector_all("#sheet .load", "boxes => boxes.map(box => box.style.left + box.style.top)")
    assert len(set(corners)) == 3028
    page.fill("#search", "dim_crm_account")
    page.keyboard.press("Enter")
    assert 0 < page.locator("#sheet .chosen").bounding_box()["y"] < 860
    upstream = list(graph.needs["dim_crm_account"])
    for load in upstream:
        upstream += set(graph.needs[load]).difference(upstream)
    assert lit(page, "#sheet .upstream.load") == sorted(upstream)
