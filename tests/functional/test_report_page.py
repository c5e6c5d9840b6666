"""The HTML report, used in headless Chromium."""

import shutil

import pytest
from msgspec.structs import replace
from support.sample_reports import MARKUP, failed_job, finding, job, stage, write_source

from tritonpipe.config.load import load_pipeline
from tritonpipe.model.result import Report
from tritonpipe.report.render import render

pytestmark = pytest.mark.browser

KERNELS = """\
import triton
import triton.language as tl

@triton.jit
def spread(x, out, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a = tl.load(x + i * 4)
    tl.store(out + i, a + a)
"""

PIPELINE = """\
version: 1
targets: [Ascend910B3]
kernels:
  - source: kernels.py
    function: spread
    signature: {x: "*fp32:16", out: "*fp32:16"}
    grid: ["cdiv(67108864, BLOCK)"]
    matrix: {BLOCK: [1024, 2048, 8192]}
"""


@pytest.fixture(scope="module")
def sweep(tmp_path_factory, session):
    """The first config has too many programs, and the last overflows UB."""
    folder = tmp_path_factory.mktemp("page")
    write_source(folder, KERNELS)
    write_source(folder, PIPELINE, "pipeline.yaml")
    return session.run(load_pipeline(folder / "pipeline.yaml"))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report. The page must raise nothing, log nothing and fetch nothing."""
    page, complaints = browser.new_page(offline=True), []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on(
        "request", lambda request: request.is_navigation_request() or complaints.append(request)
    )

    def open_report(report, address=""):
        (tmp_path / "report.html").write_text(render(report, "html"), "utf-8")
        page.goto((tmp_path / "report.html").as_uri() + address)
        return page

    yield open_report
    page.close()
    assert complaints == []


def card(page, title):
    return page.locator(f".card:has(h2:text-is('{title}'))")


def configs(page):
    return card(page, "Jobs").locator("td.config").all_inner_texts()


def test_jobs_sort_and_filter(visit, sweep):
    page = visit(sweep)
    card(page, "Jobs").get_by_role("button", name="UB").click()
    assert configs(page) == ["BLOCK=8192", "BLOCK=2048", "BLOCK=1024"]
    page.get_by_label("severity").select_option("error")
    assert configs(page) == ["BLOCK=8192", "BLOCK=1024"]
    page.get_by_role("searchbox").fill("overflow")
    assert configs(page) == ["BLOCK=8192"]
    assert card(page, "Findings").locator(".rule").all_inner_texts() == ["ub-overflow"]


def test_a_finding_leads_to_its_line_and_back_to_the_same_filter(visit, sweep):
    page = visit(sweep)
    page.get_by_role("searchbox").fill("unaligned")
    card(page, "Findings").get_by_role("link").click()
    assert "tl.load" in page.locator(".source .lit").inner_text()
    assert "unaligned-access" in page.locator(".source .lit ~ .finding .rule").all_inner_texts()
    page.go_back()
    assert page.get_by_role("searchbox").input_value() == "unaligned"


def test_a_rules_name_opens_its_manual(visit, sweep):
    page = visit(sweep)
    page.get_by_role("button", name="ub-overflow").click()
    assert "Why it matters" in page.get_by_role("dialog").inner_text()


def test_a_line_lights_its_counterparts_both_ways(visit, sweep):
    page = visit(sweep, "#job=1")
    page.locator(".source .row", has_text="tl.store").click()
    page.locator(".listing .lit", has_text="hivm.hir.store").wait_for()
    page.get_by_role("button", name="ttir").click()
    page.locator(".listing .lit", has_text="tt.store").wait_for()
    page.locator(".listing .row", has_text="tt.load").click()
    assert "tl.load" in page.locator(".source .lit").inner_text()
    assert "loc(" not in page.locator(".listing").inner_text()


def test_the_memory_map_shows_padding_crossing_the_limit(visit, sweep):
    page = visit(sweep, "#job=2")
    memory = card(page, "On-chip memory")
    padded = memory.locator("g.owner:has(.padding)")
    padding, limit = (
        memory.locator(selector).bounding_box() for selector in (".padding", ".limit path")
    )
    assert padding["y"] < limit["y"] < padding["y"] + padding["height"]
    assert "224 KiB of it is padding" in padded.text_content()
    memory.locator(".padding").click()
    assert "tl.load" in page.locator(".source .lit").inner_text()


def test_the_sweep_marks_each_limit_that_a_config_passes(visit, sweep):
    page = visit(sweep)
    chart = card(page, "Sweep")
    assert chart.locator(".limit").all_text_contents() == ["limit 192 KiB", "limit 65,535"]
    assert [config.locator(".over").count() for config in chart.locator(".config").all()] == [
        1,
        0,
        1,
    ]
    chart.locator(".config.ok").click()
    assert "BLOCK=2048" in page.locator(".job").inner_text()


def test_the_graph_tells_what_became_of_each_stage(visit, sweep):
    graph = card(visit(sweep, "#job=2"), "Stages")
    assert graph.locator(".stage .name").all_text_contents()[:4] == [
        "frontend",
        "ttir",
        "ttadapter",
        "hivm",
    ]
    assert graph.locator(".stage.failed .name").text_content() == "hivm"


def test_the_overview_sums_the_stages_of_the_jobs_that_pass_the_filter(visit, sweep):
    page = visit(sweep)
    hivm = card(page, "Stages").locator(".stage:has(.name:text-is('hivm')) .status")
    assert hivm.text_content() == "1 failed, 2 ran"
    page.get_by_label("status").select_option("ok")
    assert hivm.text_content() == "2 ran"


def test_both_themes_apply(visit, sweep):
    page, colours = visit(sweep), set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2


def test_markup_stays_text(visit, tmp_path):
    markup = f"<!--<script>{MARKUP}"
    file = write_source(tmp_path, f"x = 1  # {markup}\n", "<img src=x>.py")
    ir = stage(files={"ir": write_source(tmp_path, markup, "k.ttir")}, reason=markup)
    found = finding(file, 1, rule=markup, message=markup, help=markup, details=(markup,))
    marked = job(found, name=markup, constexprs={markup: markup}, stages=[ir], toolchain=markup)
    page = visit(Report((marked, failed_job(file, log=markup)), (found,)))
    assert markup in card(page, "Jobs").inner_text()
    assert page.locator("img").count() == 0
    card(page, "Jobs").get_by_role("link").first.click()
    page.locator(".listing .row", has_text=markup).wait_for()
    assert page.locator(".source .lit").inner_text().endswith(markup)
    assert page.locator("img").count() == 0


def test_a_thousand_jobs_draw_only_what_is_in_sight(visit, sweep, tmp_path):
    long_ir = stage("ptx", files={"ir": write_source(tmp_path, "\tret;\n" * 100_000, "k.ptx")})
    model = replace(sweep.jobs[1], stages=(long_ir,))
    jobs = [replace(model, job=replace(model.job, constexprs={"BLOCK": n})) for n in range(1000)]
    page = visit(Report(tuple(jobs)))
    assert len(configs(page)) == 100
    page.get_by_role("searchbox").fill("block=999")
    card(page, "Jobs").get_by_role("link").click()
    page.locator(".listing .row").first.wait_for()
    page.locator(".listing").evaluate("pane => pane.scrollTop = pane.scrollHeight")
    page.locator(".listing .line-number", has_text="100000").wait_for()
    assert page.locator(".listing .row").count() < 100


def test_an_empty_report_draws(visit):
    assert "Nothing matches" in card(visit(Report(())), "Jobs").inner_text()
