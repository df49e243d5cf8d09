"""The report in Chromium: it renders, zooms and sorts, with no console errors and no network."""

import csv
import json
import shlex
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

DECODE = ("estimate", "qwen2.5-7b", "--batch", 16, "--context", 16384)
CARDS = ["Answer", "Chip", "Roofline", "Operators", "Timeline", "SRAM", "Energy", "Assumptions"]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    assert path, "these tests need Debian's chromium, which `make test` installs"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def report(sdla, browser, tmp_path):
    """Runs a command and opens its report, giving the page and the result. Any complaint of the page fails the test."""
    pages, complaints = [], []

    def open_report(*words, width=1280, scheme="light"):
        path = tmp_path / f"report{len(pages)}.html"
        done = sdla.call(*words, "--report", path, "--json")
        assert done.returncode < 2, done.stderr
        page = browser.new_page(viewport={"width": width, "height": 900}, color_scheme=scheme)
        pages.append(page)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))
        page.goto(path.as_uri())
        page.evaluate("async () => { for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame); }")
        assert not any(
            word in page.inner_text("body").split() for word in ("NaN", "NaN%", "undefined", "null", "false")
        )
        return page, json.loads(done.stdout)

    yield open_report
    for page in pages:
        page.close()
    assert complaints == []


def column(page, table, number):
    return page.locator(f"table[aria-label='{table}'] td:nth-child({number})").all_inner_texts()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_answer_comes_first_and_every_card_fits_the_screen(report, width, scheme):
    page, result = report(*DECODE, "--sensitivity", width=width, scheme=scheme)
    assert page.locator("nav a").all_inner_texts() == [*CARDS[:2], "Sensitivity", *CARDS[2:]]
    answer = page.locator("section").first.inner_text()
    assert f"{result['tokens_per_s']:,.0f} tokens a second" in answer and "cluster.bandwidth" in answer
    assert f"{result['time_s'] / result['sensitivity'][0]['time_at_double_s']:.2f} times faster" in answer
    expect(page.locator(".block.binding")).to_contain_text("Cluster link")
    tips = page.locator("#roofline circle").evaluate_all("all => all.map(each => each.dataset.tip.split('\\n')[0])")
    assert set(tips) == {each["name"] for each in result["operators"] if each["flop"]}
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert (red < 64) == (scheme == "dark")


def test_operators_sort_and_can_be_looked_at_alone(report):
    page, result = report(*DECODE)
    by_time = [each["name"] for each in sorted(result["operators"], key=lambda each: -each["time_s"])]
    assert column(page, "Operators", 1) == by_time
    page.locator("#operators").get_by_role("button", name="Time").click()
    assert column(page, "Operators", 1) == by_time[::-1]
    page.locator("#operators").get_by_role("button", name="Calls").click()
    assert column(page, "Operators", 2) == [
        str(n) for n in sorted((e["calls"] for e in result["operators"]), reverse=True)
    ]
    before = page.locator("#chip .flow").first.inner_text()
    page.get_by_label("Operator", exact=True).select_option("embedding")
    assert "Tensor unit" in before and "Tensor unit" not in page.locator("#chip .flow").first.inner_text()


def test_the_timeline_zooms_and_pans(report):
    page, _ = report(*DECODE)
    canvas, seen = page.locator("canvas"), set()

    def shows_something_new():
        view = page.locator("#timeline output").inner_text(), canvas.evaluate("canvas => canvas.toDataURL()")
        assert seen.isdisjoint(view)
        seen.update(view)

    shows_something_new()
    for name in ("Whole run", "Zoom in"):
        page.get_by_role("button", name=name).click()
        shows_something_new()
    canvas.dblclick(position={"x": 600, "y": 46})
    shows_something_new()
    canvas.hover(position={"x": 600, "y": 46})
    expect(page.get_by_role("tooltip")).to_contain_text("A repeat of an earlier call")
    canvas.drag_to(canvas, source_position={"x": 600, "y": 100}, target_position={"x": 300, "y": 100})
    shows_something_new()
    canvas.dispatch_event("wheel", {"deltaY": -200, "ctrlKey": True})
    shows_something_new()
    canvas.press("ArrowRight")
    shows_something_new()


def test_a_generation_has_a_page_for_each_phase(report, fixtures):
    page, _ = report("run", fixtures / "models/llama", "--input-ids", "1,2,3", "--max-tokens", 3)
    expect(page.locator(".verdict")).to_contain_text("Prefill takes")
    page.get_by_role("button", name="Decode").click()
    expect(page.locator(".verdict")).to_contain_text("Decode takes")
    assert page.locator("nav a").all_inner_texts() == CARDS


def program_file(tmp_path, body, label="step"):
    path = tmp_path / "program.disa"
    path.write_text(
        "disa 1\nbuffer d: scratch dram fp32[1024]\nkernel k clusters 1 tiles 1 {\n"
        "  parameter d: dram fp32[1024]; tensor s: cluster fp32[1024]; semaphore never: cluster\n"
        f"  cluster {{ {body} }}\n}}\nmain {{ call k on d as {json.dumps(label)} }}\n"
    )
    return path


def test_names_stay_text_in_the_page_and_in_its_csv(report, tmp_path):
    name = "=1+1</script><!-- <b id=markup>{{data}}"
    chip = tmp_path / "chip.yaml"
    chip.write_text(f"base: maia200\ndescription: {json.dumps(name)}\n")
    page, _ = report("exec", program_file(tmp_path, "cluster.dma: copy s, d", name), "--chip", chip)
    assert page.locator("#markup").count() == 0
    assert [page.inner_text("#chip h2"), *column(page, "Operators", 1)] == [name, name]
    with page.expect_download() as download:
        page.locator("#operators").get_by_role("button", name="Save as CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert row["Operator"] == f"'{name}" and float(row["Time (s)"]) > 0


def test_a_fault_is_what_the_report_shows(report, tmp_path):
    page, _ = report("exec", program_file(tmp_path, "cluster.dma: copy s, d wait(never)"))
    assert page.locator("nav a").all_inner_texts() == ["Findings"]
    expect(page.locator("#findings")).to_contain_text("deadlock")


def test_validate_plots_simulated_against_measured(report, tmp_path):
    table = tmp_path / "gemm.csv"
    table.write_text("m,n,k,latency_us\n" + "".join(f"{m},4096,4096,{20 + m / 20}\n" for m in (1, 64, 512, 4096)))
    page, result = report("validate", "--chip", "h100", "--measurements", table)
    points = page.locator("#simulated-against-measured circle")
    across = points.evaluate_all("all => all.map(each => each.cx.baseVal.value)")
    assert len(set(across)) == 4
    expect(page.locator("section").first).to_contain_text(f"{result['mean_error']:.1%}")
    assert len(column(page, "Rows", 1)) == 4


def test_a_match_maps_every_class_of_workload_to_each_chip(report):
    page, result = report("match", "gpt2", "--among", "h100,loihi2,systolic", "--equal-power", "1kW", width=360)
    table, card = "Workloads by architecture", page.locator("#workloads-by-architecture")
    assert card.locator("thead th").count() == 9 and card.locator("td.best").count() == 8
    assert card.locator("tbody th").all_inner_texts()[:2] == ["GPU: h100", "neuromorphic: loihi2 (analytic)"]
    h100 = next(row for row in result["ranking"] if row["chip"] == "h100")
    assert column(page, table, 2)[0].split() == [f"{h100['time_s'] * 1e6:.0f}", "\u00b5s", h100["bound"]]
    card.get_by_role("button", name="Energy").click()
    assert all("J" in cell for cell in column(page, table, 2))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_plan_opens_with_its_verdict_and_the_command_that_repeats_it(report, fixtures):
    load = ("--count", 2, "--rate", 1, "--input-len", 8, "--output-len", 2, "--max-batch-tokens", 16)
    page, result = report("plan", fixtures / "models/llama", *load, "--ttft", "1ns", "--max-chips", 1, width=360)
    first = page.locator("section").first
    assert "the nearest is 1 x maia200" in first.inner_text() and "OVER the target of 1 ns" in first.inner_text()
    words = ["sdla", "serving", *result["load_arguments"], *result["nearest"]["arguments"]]
    assert shlex.split(first.locator(".command").text_content()) == words
    assert set(column(page, "Frontier", 2)) == {"no"} and page.locator("#chip").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_accuracy_has_a_row_and_a_line_for_each_format(report, fixtures):
    page, result = report("accuracy", fixtures / "models/llama", "--input-ids", "1,2,3,4", "--dtype", "bf16,mxfp4")
    assert column(page, "Formats", 1) == ["bf16", "mxfp4"]
    changes = [100 * (row["perplexity"] / row["reference_perplexity"] - 1) for row in result["results"]]
    shown = [float(cell.replace("\u2212", "-").replace("<", "").rstrip("%")) for cell in column(page, "Formats", 3)]
    assert shown == pytest.approx(changes, abs=0.1)
    assert page.locator("#where-the-error-enters polyline").count() == 2
