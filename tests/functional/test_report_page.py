"""The HTML report, used in headless Chromium, and in Firefox with `TEST_BROWSER=firefox-esr`."""

import os
import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from msgspec.structs import replace
from support.sample_reports import MARKUP, failed_job, finding, job, stage, write_source

import tritonpipe
from tritonpipe.config.load import load_pipeline
from tritonpipe.config.past_report import read_report
from tritonpipe.graph.selection import Selection
from tritonpipe.model.finding import Related
from tritonpipe.model.location import Location
from tritonpipe.model.result import Report
from tritonpipe.model.testing import Emulation
from tritonpipe.report import baseline
from tritonpipe.report.render import render

pytestmark = pytest.mark.browser

BROWSER = os.environ.get("TEST_BROWSER", "chromium")

KERNELS = """\
import triton
import triton.language as tl

@triton.jit
def spread(x, out, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
{padding}
    a = tl.load(x + i * 4)
    tl.store(out + i, a + a)

@triton.jit
def matmul(a, b, out, M: tl.constexpr, K: tl.constexpr):
    m, k = tl.arange(0, M), tl.arange(0, K)
    product = tl.dot(tl.load(a + m[:, None] * K + k), tl.load(b + k[:, None] * M + m))
    tl.store(out + m[:, None] * M + m, product)
""".format(padding="    # The load is far from the `def`.\n" * 60)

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

MATMUL = """\
version: 1
targets: [Ascend910B3]
kernels:
  - source: kernels.py
    function: matmul
    signature: {a: "*fp16:16", b: "*fp16:16", out: "*fp32:16"}
    constexprs: {K: 64}
    matrix: {M: [64, 256]}
"""

ON_A_GPU = """\
version: 1
device: H100
kernels:
  - source: kernels.py
    function: spread
    signature: {x: "*fp32:16", out: "*fp32:16"}
    grid: ["cdiv(67108864, BLOCK)"]
    matrix: {BLOCK: [32, 1024]}
"""

TESTS = """\
import torch
import triton
import triton.language as tl

@triton.jit
def floor_mod(x, divisor, out):
    i = tl.arange(0, 128)
    d = tl.load(divisor)
    r = tl.load(x + i) % d
    tl.store(out + i, tl.where(((r < 0) != (d < 0)) & (r != 0), r + d, r))

@triton.jit
def following(x, out):
    i = tl.arange(0, 64)
    tl.store(out + i, tl.load(x + i + 1))

def test_following():
    following[(1,)](torch.ones(64), torch.ones(64))

def test_floor_mod():
    x = torch.arange(-64, 64, dtype=torch.int32)
    out = torch.empty_like(x)
    floor_mod[(1,)](x, torch.tensor([-4], dtype=torch.int32), out)
    assert torch.equal(out, x % -4)
"""

# Whether the middle of the element is what the reader sees at that point of the window.
IS_IN_SIGHT = """element => {
    const box = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(box.x + 8, box.y + box.height / 2));
}"""


def run_pipeline(session, folder, text):
    write_source(folder, KERNELS)
    return session.run(load_pipeline(Path(write_source(folder, text, "pipeline.yaml"))))


@pytest.fixture(scope="module")
def sweep(tmp_path_factory, session):
    """The first config has too many programs, and the last overflows UB."""
    return run_pipeline(session, tmp_path_factory.mktemp("page"), PIPELINE)


@pytest.fixture(scope="module")
def long_sweep(sweep):
    """120 configs that share one compile. The innermost value changes at every step."""
    model = sweep.jobs[1]
    configs = (
        {"A": n // 60, "B": n // 20 % 3, "C": n // 10 % 2, "D": n // 5 % 2, "K": 256 << n % 5}
        for n in range(120)
    )
    jobs = (replace(model, job=replace(model.job, constexprs=config)) for config in configs)
    return Report(tuple(jobs))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which(BROWSER)
    assert program, f"{BROWSER} is not installed"
    with sync_playwright() as playwright:
        if "firefox" in BROWSER:
            # This channel drives an unpatched Firefox, through WebDriver BiDi.
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=program)
        else:
            yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report. The page must raise nothing, log nothing and fetch nothing."""
    page, complaints = browser.new_page(), []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on(
        "request", lambda request: request.is_navigation_request() or complaints.append(request)
    )

    def open_report(report, address="", width=1400):
        """Each visit is to a new file, so that it has no history."""
        file = tmp_path / f"{len(list(tmp_path.glob('*.html')))}.html"
        file.write_text(render(report, "html"), "utf-8")
        page.set_viewport_size({"width": width, "height": 720})
        page.goto(file.as_uri() + address)
        page.locator(".card").first.wait_for()
        return page

    yield open_report
    page.close()
    assert complaints == []


def card(page, title):
    return page.locator(f".card:has(h2:text-is('{title}'))")


def configs(page):
    return page.locator(".jobs td.config").all_inner_texts()


def words(locator):
    """The text of each match, on one line."""
    locator.first.wait_for()
    return [" ".join(text.split()) for text in locator.all_inner_texts()]


def in_sight(locator):
    return locator.evaluate(IS_IN_SIGHT)


def focused(page):
    return " ".join(page.evaluate("document.activeElement.innerText").split())


def tab(page, name):
    return page.locator(".tabs").get_by_role("button", name=name, exact=True)


def test_jobs_sort_and_filter(visit, sweep):
    page = visit(sweep)
    card(page, "Jobs").get_by_role("button", name="UB").click()
    assert configs(page) == ["BLOCK=8192", "BLOCK=2048", "BLOCK=1024"]
    page.get_by_label("severity").select_option("error")
    assert configs(page) == ["BLOCK=8192", "BLOCK=1024"]
    page.get_by_role("searchbox").fill("overflow")
    assert configs(page) == ["BLOCK=8192"]
    assert words(card(page, "Findings").locator(".rule")) == ["ub-overflow"]


def test_findings_have_the_terminals_order_and_counts(visit, sweep):
    page, text = visit(sweep), render(sweep, "text", verbose=True)
    assert words(page.locator(".findings .rule")) == re.findall(r"^\w+\[(.*?)\]", text, re.M)
    counts = [tile for tile in words(page.locator(".tile")) if not tile.startswith("0")]
    assert text.splitlines()[-1].startswith(f"{', '.join(counts)}.")


def test_a_filter_gives_that_jobs_figures_and_counts(visit, sweep):
    page = visit(sweep)
    padded = page.locator(".findings tr", has_text="unaligned-access")
    assert "256 KiB for 32 KiB" in padded.inner_text()
    page.get_by_role("searchbox").fill("BLOCK=1024")
    assert "32 KiB for 4 KiB" in padded.inner_text()
    assert words(page.locator(".tile"))[:3] == ["1 of 3 jobs", "0 of 1 failed", "1 of 2 errors"]
    padded.get_by_role("link").click()
    assert "BLOCK=1024" in page.locator(".job").inner_text()


def test_every_place_of_a_cause_is_searched(visit, tmp_path):
    file = write_source(tmp_path)
    cause = Related(Location(file, 3), "it becomes i64 here")
    found = (finding(file, line, cause=cause, message=f"slow {line}") for line in (4, 5))
    page = visit(Report((job(*found),)))
    assert "kernels.py:4 and 1 other line" in words(page.locator(".findings tbody tr"))[0]
    page.get_by_role("searchbox").fill("kernels.py:5")
    assert words(page.locator(".findings td.wide")) == ["slow 5"]
    assert "1 of 2 warnings" in words(page.locator(".tile"))


def test_names_settings_and_blanks_are_told_apart(visit):
    names = [f"_fused_linear_cross_entropy_with_label_smoothing_{end}" for end in ("fwd", "bwd")]
    jobs = [
        job(name=names[0], options={"num_warps": 1}),
        job(name=names[0], options={"num_warps": 16}, metrics={"ub_bytes": 64}),
        job(name=names[1], options={"num_warps": 4}, metrics={"ub_bytes": 32}),
    ]
    page = visit(Report(tuple(jobs)))
    for link in page.locator(".jobs a").all():
        cell, text = link.locator("..").bounding_box(), link.locator("span").bounding_box()
        assert text["x"] + text["width"] <= cell["x"] + cell["width"]
        assert link.inner_text() in names
    for order in ([16, 4, 1], [4, 16, 1]):
        page.get_by_role("button", name="UB").click()
        assert configs(page) == [f"num_warps={warps}" for warps in order]
    for search in ("num_warps=1", "warps=1", "num_warps = 1", "num_warps=1, fwd"):
        page.get_by_role("searchbox").fill(search)
        assert configs(page) == ["num_warps=1"]


def test_a_finding_leads_to_its_line_and_back_to_the_same_filter(visit, sweep):
    page = visit(sweep)
    page.get_by_role("searchbox").fill("unaligned")
    card(page, "Findings").get_by_role("link").click()
    assert "tl.load" in page.locator(".source .lit").inner_text()
    assert "unaligned-access" in words(page.locator(".source .lit ~ .finding .rule"))
    page.go_back()
    assert page.get_by_role("searchbox").input_value() == "unaligned"


def test_the_address_holds_the_stage_the_line_and_the_filter(visit, sweep):
    page = visit(sweep)
    page.get_by_role("searchbox").fill("BLOCK=2048")
    page.locator(".jobs a").click()
    tab(page, "ttir").click()
    page.locator(".source .row", has_text="tl.store").click()
    address = page.evaluate("location.hash")
    for open_again in (page.reload, lambda: visit(sweep, address)):
        open_again()
        assert in_sight(page.locator(".listing .lit", has_text="tt.store"))
        assert in_sight(page.locator(".source .lit", has_text="tl.store"))
    page.get_by_role("link", name="Overview").click()
    assert words(page.locator(".jobs td.config")) == ["BLOCK=2048"]


def test_back_returns_to_the_same_row(visit, long_sweep):
    page = visit(long_sweep)
    page.locator(".jobs").get_by_role("button", name="Config").click(click_count=2)
    row = page.locator(".jobs tbody tr").nth(70)
    row.scroll_into_view_if_needed()
    before = row.inner_text(), row.bounding_box()
    row.locator(".config").click()
    page.locator(".job").wait_for()
    page.go_back()
    assert (row.inner_text(), row.bounding_box()) == before
    page.reload()
    assert (row.inner_text(), row.bounding_box()) == before
    visit(long_sweep, "#job=110").get_by_role("link", name="Overview").click()
    assert in_sight(page.locator("#job-110"))


def test_a_rules_name_opens_its_manual(visit, sweep):
    page = visit(sweep)
    page.get_by_role("button", name="ub-overflow").click()
    assert "Why it matters" in page.get_by_role("dialog").inner_text()


def test_a_line_lights_its_counterparts_both_ways(visit, sweep):
    page = visit(sweep, "#job=1")
    page.locator(".source .row", has_text="tl.store").click()
    page.locator(".listing .lit", has_text="hivm.hir.store").wait_for()
    tab(page, "ttir").click()
    page.locator(".listing .lit", has_text="tt.store").wait_for()
    page.locator(".listing .row", has_text="tt.load").click()
    assert "tl.load" in page.locator(".source .lit").inner_text()
    assert "loc(" not in page.locator(".listing").inner_text()


def test_the_keyboard_reaches_lines_and_stages(visit, sweep):
    page = visit(sweep)
    page.get_by_role("button", name="UB", exact=True).press("Enter")
    assert (focused(page), configs(page)[0]) == ("UB", "BLOCK=8192")
    page.locator("#job-1").press("Enter")
    page.locator("button.stage", has_text="ttir").press("Enter")
    page.locator(".listing:focus", has_text="tt.load").wait_for()
    page.keyboard.press("End")
    for _ in range(3):
        page.keyboard.press("ArrowUp")
    assert "tt.store" in page.locator("#cursor").inner_text()
    page.keyboard.press("Enter")
    assert "tl.store" in page.locator(".source .lit").inner_text()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("ArrowUp")
    assert "tl.load" in focused(page)
    page.keyboard.press("Enter")
    assert page.locator(".listing .lit", has_text="tt.load").count() == 1


@pytest.mark.parametrize("width", [1400, 390])
def test_an_overflow_and_its_buffer_come_into_sight(visit, sweep, width):
    page = visit(sweep, width=width)
    page.locator(".findings tr", has_text="ub-overflow").get_by_role("link").click()
    assert in_sight(page.locator(".finding", has_text="ub-overflow").locator(".help"))
    padding, limit = (page.locator(part).bounding_box() for part in (".padding", ".limit path"))
    assert padding["y"] < limit["y"] < padding["y"] + padding["height"]
    assert "224 KiB of it is padding" in page.locator("g.owner:has(.padding)").text_content()
    page.locator(".padding").click()
    assert in_sight(page.locator(".source .lit", has_text="tl.load"))
    assert in_sight(page.locator(".source .file"))


@pytest.mark.parametrize("width", [960, 390])
def test_a_narrow_window_keeps_the_size_of_text(visit, sweep, width):
    page = visit(sweep, "#job=2", width)
    page.locator(".chart").wait_for()
    for texts in (".chart text", ".sweep .tick, .run span", ".stage .name, .pass"):
        heights = page.locator(texts).evaluate_all(
            "texts => texts.map(text => text.getBoundingClientRect().height)"
        )
        assert min(heights) >= 11
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert visit(sweep, width=width).evaluate("document.documentElement.scrollWidth") <= width


def test_the_sweep_marks_each_limit_whatever_findings_are_hidden(visit, sweep, tmp_path):
    baseline.save(sweep, tmp_path / "baseline.json")
    selected = Report(tuple(replace(result, findings=()) for result in sweep.jobs))
    for report in (sweep, selected, baseline.without_known(sweep, tmp_path / "baseline.json")):
        page = visit(report)
        assert words(page.locator(".sweep .limit")) == ["limit 192 KiB", "limit 65,535"]
        assert words(page.locator(".sweep .outcome")) == ["!", "✓", "\N{MULTIPLICATION SIGN}"]
        assert page.locator(".sweep .config.error .bar.over").count() == 2
        assert words(page.locator(".jobs td:nth-child(2)"))[0] == "over a limit"
    assert "over the limit of 192 KiB" in configs(page)[2]
    assert words(page.locator(".tile"))[1:3] == ["0 failed", "1 failed (known)"]
    page.locator(".sweep .config").last.click()
    assert "in the baseline UB overflow" in words(page.locator(".finding"))[0]


def test_a_figure_just_over_its_limit_does_not_read_as_the_limit(visit):
    page = visit(Report((job(metrics={"ub_bytes": 196_640, "ub_limit_bytes": 196_608}),)))
    assert "196,640 B, over the limit of 196,608 B" in configs(page)[0]


def test_figures_are_rounded_as_in_the_terminal(visit):
    times = (52.55, 52.25, 52.75, 0.35, 14.0)
    jobs = (job(target="cuda:90", metrics={"estimated_us": time}) for time in times)
    shown = words(visit(Report(tuple(jobs))).locator(".jobs .gauge"))
    assert shown == [f"{time:.1f} µs" for time in sorted(times)]


def test_the_sweep_of_a_matmul_has_l1_and_l0c(visit, session, tmp_path):
    page = visit(run_pipeline(session, tmp_path, MATMUL))
    assert words(page.locator(".panel :is(b, .limit)")) == [
        "L1",
        "limit 512 KiB",
        "L0C",
        "limit 128 KiB",
    ]
    page.locator(".sweep .config").first.press("ArrowRight")
    assert "L0C 256 KiB" in page.locator(".readout").inner_text()
    assert page.locator(".sweep .config.error .bar.over").count() == 1


def test_a_config_that_failed_leaves_no_gap(visit, tmp_path):
    built = job(metrics={"ub_bytes": 64}, constexprs={"M": 1})
    page = visit(Report((built, failed_job(write_source(tmp_path), constexprs={"M": 2}))))
    page.locator(".sweep .config.error .unbuilt").hover()
    assert words(page.locator(".readout")) == ["M=2 ttir: it went wrong"]


def test_a_long_sweep_labels_every_config(visit, long_sweep):
    page = visit(long_sweep)
    labels = page.locator(".run span").evaluate_all(
        "labels => labels.map(label => [label.innerText, label.getBoundingClientRect().toJSON()])"
    )[-120:]
    assert [text for text, _ in labels] == ["256", "512", "1024", "2048", "4096"] * 24
    assert all(left["right"] <= right["left"] + 0.5 for (_, left), (_, right) in pairwise(labels))
    current = visit(long_sweep, "#job=100", 390).locator(".sweep .lit")
    assert 0 < current.bounding_box()["x"] < 390


def test_the_ranking_and_what_moved(visit, session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_source(tmp_path, KERNELS.replace("x + i * 4", "x + i"))
    pipeline = load_pipeline(Path(write_source(tmp_path, ON_A_GPU, "pipeline.yaml")))
    earlier = render(session.run(pipeline), "json")
    write_source(tmp_path, earlier.replace("H100", "H200"), "main.json")
    write_source(tmp_path, KERNELS)
    report = session.run(replace(pipeline, against=read_report("main.json")))
    page, best = visit(report), min(report.jobs, key=lambda result: result.metrics["estimated_us"])
    name, figures = f"BLOCK={best.config['BLOCK']}", best.metrics
    assert (
        f"Of those, the lowest estimate is {name},"
        in words(card(page, "Sweep").locator(".summary"))[0]
    )
    first = words(page.locator(".jobs tbody tr"))[0]
    assert first.startswith(f"1 spread ok cuda:90 {name}")
    assert f"{figures['occupancy']:.0%} {best.limited_by['occupancy']}" in first
    assert f"{figures['estimated_us']:,.1f} µs {best.limited_by['estimated_us']}" in first

    moved = card(page, "What moved since main.json")
    assert "2 of 2 jobs moved, 2 for the worse." in moved.inner_text()
    assert "new warning discrete-access at kernels.py:68" in words(moved.locator(".moves"))[0]
    assert "device H200 → H100" in words(moved.locator(".moves"))[0]
    page.locator(".findings tr", has_text="discrete-access").locator(".badge.new").wait_for()
    moved.get_by_role("link").first.click()
    page.locator(".job").wait_for()
    assert re.search(r"estimate [\d,.]+ µs → [\d,.]+ µs \(\+", words(page.locator(".moves"))[0])


def test_tests_wrong_results_and_witnesses(visit, session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suite = tritonpipe.pipeline([write_source(tmp_path, TESTS, "test_kernels.py")], "Ascend910B3")
    page = visit(session.run(session.run_tests(suite, Selection(), Emulation(), lambda *_: None)))
    failed, passed = words(page.locator(".tests tbody tr"))
    assert re.fullmatch(r"failed \S*test_floor_mod AssertionError.* Ascend910B3 1 as hivm", failed)
    assert passed.startswith("passed test_kernels.py::test_following")
    assert "not on a device" in card(page, "Tests").inner_text()
    outside = page.locator(".findings tr", has_text="out-of-bounds").locator(".witness")
    assert words(outside) == ["program 0 lane 63 tensor x offset 64 elements 64"]
    page.get_by_role("searchbox").fill("wrong-result")
    page.locator(".findings a[href]").click()
    assert words(page.locator(".source .lit ~ .finding .witness")) == [
        "tensor out index 1 expected -3 got -7 wrong 48 out of 128"
    ]


def test_the_stages_are_summed_over_the_jobs_that_pass_the_filter(visit, sweep):
    page = visit(sweep)
    assert words(page.locator(".stage .name"))[:4] == ["frontend", "ttir", "ttadapter", "hivm"]
    hivm = page.locator(".stage:has(.name:text-is('hivm')) .status")
    assert hivm.text_content() == "1 failed, 2 ran"
    page.get_by_label("status").select_option("ok")
    assert hivm.text_content() == "2 ran"
    assert words(visit(sweep, "#job=2").locator(".stage.failed .name")) == ["hivm"]


def test_a_shared_compile_is_timed_once(visit, sweep, long_sweep):
    times = [
        words(card(visit(report), "Stages").locator("time"))
        for report in (Report(sweep.jobs[1:2]), long_sweep, sweep)
    ]
    assert times[0] == times[1] != times[2]


@pytest.mark.skipif("firefox" in BROWSER, reason="Playwright cannot set its theme")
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
