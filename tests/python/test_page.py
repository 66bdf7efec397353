"""The HTML report in Chromium and Firefox: in light and dark, at desktop and phone widths, and by keyboard."""

import csv
import re
import shutil
import time

import pytest
from playwright.sync_api import expect, sync_playwright
from support import OLD_CALL, RACY, Project

RACE = "gpu-shared-memory-race"
MARKUP = "</script><img src=x onerror=pwned=1>"
FILES = {
    "kernels/race.cu": RACY.replace("int s[64];", f"int s[64]; // {MARKUP}") + OLD_CALL,
    "kernels/bounds.cu": """template <int N> __global__ void fill() {
  __shared__ int s[N];
  s[threadIdx.x] = 1;
}
static void start(dim3 grid, dim3 block) { fill<32><<<grid, block>>>(); }
void go() { start(7, 33); }
#if __CUDA_ARCH__ >= 800
__global__ void only_on_device() {}
#endif
""",
    "host/many.cu": "".join(f"void f{index}(void *p) {{ cudaFree(p); }}\n" for index in range(130)),
    "=cmd|<img src=x onerror=pwned=1>.cu": OLD_CALL,
}
INVENTORY = {
    "states.cuh": "__global__ void in_header(int *v) { v[threadIdx.x] = 1; }\n",
    "states.cu": RACY
    + """#include "states.cuh"
// __global__
void on_host() {}
__global__ void scatter(int *v, int *to) { v[to[threadIdx.x]] = threadIdx.x; }
__global__ void halve(float *v) { v[threadIdx.x] *= 0.5; }
template <int N> __global__ void tile(int *v) { v[threadIdx.x] = N; }
static void multiply(int *v, int size) {
"""
    + "".join(f"  if (size == {n}) tile<{n}><<<1, {n}, {4 * n}>>>(v);\n" for n in [8, 16, 32, 64])
    + """}
int start(int *v, int *to, float *w, int size) {
  multiply(v, size);
  multiply(v, size + 1);
  scatter<<<1, 32>>>(v, to);
  halve<<<1, 32>>>(w);
  return cudaGetLastError();
}
""",
    "host.cu": OLD_CALL
    + """void move(void **p) { cudaMalloc(p, 4), cudaMemset(*p, 0, 4), cudaMemset(*p, 1, 4); }
__device__ void pause() { asm("nanosleep.u32 1;"); }
int any(void (*kernel)()) { void (*all[])() = {kernel}; all[0]<<<1, 1>>>(); return cudaGetLastError(); }
#ifdef NEVER
int unseen;
#endif
""",
    **{f"part{index}.cu": f"void f{index}(void *p) {{ cudaFree(p); }}\n" for index in range(9)},
}
PROGRAMS = {"chromium": ["chromium"], "firefox": ["firefox-esr", "firefox"]}
SCREENS = [("chromium", scheme, width) for width in [1280, 390] for scheme in ["light", "dark"]]
SCREENS += [("firefox", "light", 1280), ("firefox", "dark", 390)]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("page"), FILES)
    project.run("audit", "--no-sdk", "--checks=-gpu-warp-size", "--format=html", "-o", "audit.html")
    project.run("--no-sdk", "--shard=1/1", "--format=json", "-o", "shard.json")
    project.run("merge", "shard.json", "--format=html", "-o", "merged.html")
    project.run("--no-sdk", "--write-baseline", "accepted.json")
    project.write("kernels/race.cu", RACY + "void fresh(void *p) { cudaFree(p); }\n")
    project.run("--no-sdk", "--baseline", "accepted.json", "--format=html", "-o", "compared.html")
    return project.root


@pytest.fixture(scope="module")
def inventory(reports, tmp_path_factory):
    """The name of a report whose kernels are in every state."""
    project = Project(tmp_path_factory.mktemp("inventory"), INVENTORY)
    project.run("audit", "--no-sdk", "--format=html", "-o", reports / "inventory.html")
    return "inventory"


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


def launch(playwright, name, scheme, downloads):
    program = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    assert program, f"this test needs {name}: one of {PROGRAMS[name]} on PATH"
    if name == "chromium":
        return playwright.chromium.launch(executable_path=program, downloads_path=downloads)
    # This channel drives an ordinary Firefox over WebDriver BiDi, which cannot set a page's colour scheme.
    colours = {"layout.css.prefers-color-scheme.content-override": ["dark", "light"].index(scheme)}
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=program, downloads_path=downloads, firefox_user_prefs=colours
    )


@pytest.fixture(scope="module", params=SCREENS, ids=lambda screen: "-".join(map(str, screen)))
def screen(request, downloads):
    name, scheme, width = request.param
    with sync_playwright() as playwright, launch(playwright, name, scheme, downloads) as browser:
        yield browser.new_context(color_scheme=scheme, viewport={"width": width, "height": 800}, offline=True), scheme


@pytest.fixture
def visit(screen, reports):
    context, scheme = screen
    page, errors = context.new_page(), []
    page.set_default_timeout(20000)
    page.on("pageerror", lambda error: errors.append(error))

    def opened(address="", name="audit"):
        page.goto(f"{(reports / name).as_uri()}.html{address}")
        return page

    yield opened
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth && !('pwned' in window)")
    background = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(background) < 128) == (scheme == "dark") and not errors
    page.close()


def press(locator):
    """Tabs to a control and presses it, as one without a mouse does."""
    locator.focus()
    locator.page.keyboard.press("Shift+Tab")
    locator.page.keyboard.press("Tab")
    expect(locator).to_be_focused()
    locator.page.keyboard.press("Enter")


def saved_by(button, downloads):
    """The text of the file that a button saves. The driver misses Firefox's downloads, so the folder is watched."""
    before, deadline = set(downloads.iterdir()), time.monotonic() + 20
    press(button)
    while time.monotonic() < deadline:
        new = list(set(downloads.iterdir()) - before)
        if len(new) == 1 and new[0].suffix not in [".part", ".crdownload"] and new[0].stat().st_size:
            return new[0].read_text(encoding="utf-8-sig")
        time.sleep(0.05)
    pytest.fail("nothing was saved")


def test_the_summary_has_the_worst_first_and_says_what_was_left_out(visit):
    for name in ["audit", "merged"]:
        page = visit(name=name)
        expect(page.locator(".verdict")).to_contain_text("--all-targets")
        expect(page.locator("#worst .badge").first).to_have_text("wrong result")
        expect(page.locator("#worst .badge").last).to_have_text("hygiene")
        expect(page.locator(".bar", has_text="found:")).to_contain_text("2 (67%)")


def test_a_race_opens_with_its_source_its_picture_and_its_kernel(visit):
    page = visit()
    press(page.locator("#worst a", has_text="races"))
    detail = page.locator(".detail")
    expect(detail.locator(".steps .here")).to_contain_text(["s[threadIdx.x] =", "s[63 - threadIdx.x]", "<<<1, 64>>>"])
    expect(detail).to_contain_text(MARKUP)
    expect(detail.locator(".page")).to_contain_text("__syncthreads")
    expect(detail.locator("svg line")).to_have_count(2)
    expect(detail.locator("svg .inside.hit")).to_have_count(1)
    press(detail.get_by_role("link", name="reverse"))
    expect(detail.locator(".questions li", has_text=RACE)).to_contain_text("found")
    expect(detail.locator(".questions li", has_text="gpu-out-of-bounds")).to_contain_text("proved")
    expect(detail).to_contain_text("256 bytes")
    page.go_back()
    expect(detail.get_by_role("link", name="reverse")).to_be_focused()


def test_an_overrun_is_drawn_and_a_fix_is_shown(visit):
    page = visit("#findings?check=gpu-out-of-bounds")
    expect(page.locator('[data-column="in"]')).to_have_text("fill<32>")
    press(page.locator(".row button"))
    expect(page.locator("svg .outside.hit")).to_have_count(1)
    page = visit("#findings?check=gpu-deprecated-api")
    press(page.locator(".row button").first)
    expect(page.locator(".added")).to_contain_text("cudaDeviceSynchronize")


def test_back_and_a_sent_link_give_the_same_view(visit):
    page = visit("#findings")
    page.locator("#search").press_sequentially("many")
    press(page.get_by_role("button", name="place"))
    page.keyboard.press("Enter")
    press(page.locator("#next"))
    expect(page.get_by_role("status")).to_have_text("101 to 130 of 130")
    row = page.get_by_role("button", name="host/many.cu:2:")
    press(row)
    address, shown = page.url, page.locator("main").inner_text()
    press(page.locator("#tab-kernels"))
    page.go_back()
    expect(row).to_have_attribute("aria-expanded", "true")
    assert page.locator("main").inner_text() == shown
    page.go_back()
    expect(row).to_be_focused()
    expect(page.locator(".detail")).to_have_count(0)
    page.goto("about:blank")
    page.goto(address)
    expect(row).to_be_focused()
    expect(row).to_be_in_viewport()
    expect(page.locator("#search")).to_have_value("many")
    assert page.locator("main").inner_text() == shown


def test_findings_are_narrowed_by_what_is_shown(visit):
    page = visit("#findings")
    status = page.get_by_role("status")
    expect(status).to_contain_text("of 134")
    page.locator("#optin").press("Space")
    expect(status).to_contain_text("of 136")
    page.locator("#optin").press("Space")
    for name, value, count in [
        ("class", "wrong result", 2),
        ("folder", "kernels", 3),
        ("check", RACE, 1),
        ("confidence", "high", 134),
    ]:
        page.get_by_label(name, exact=True).select_option(value)
        expect(status).to_contain_text(f"of {count}")
        page.go_back()
    press(page.locator("#by-file"))
    press(page.locator("#files button", has_text="2  kernels/race.cu"))
    expect(status).to_have_text("1 to 2 of 2")
    for typed, expected in [("WRONG reverse", "1 to 1 of 1"), ("earlier", "Nothing matches.")]:
        page.locator("#search").fill(typed)
        expect(status).to_have_text(expected)


def test_what_did_not_run_or_was_not_seen_says_so(visit):
    expect(visit("#findings?check=gpu-warp-size").get_by_role("status")).to_contain_text("Did not run")
    expect(visit("#checks?q=narrow-index", "merged").locator(".row")).to_contain_text("Did not run: it is opt-in")
    row = visit("#kernels?state=not+seen").locator(".row")
    expect(row).to_contain_text("only_on_device")
    expect(row).to_contain_text("no selected job")
    expect(row.locator(".number")).to_have_count(0)


def test_a_launch_through_a_wrapper_has_its_callers_sizes(visit):
    row = visit("#launches?q=fill").locator(".row")
    expect(row.locator('[data-column="grid"], [data-column="block"]')).to_have_text(["7", "33"])


def test_headings_stay_and_rows_alternate(visit):
    page = visit("#findings")
    page.locator(".row button").last.focus()
    expect(page.locator(".row").first).not_to_be_in_viewport()
    expect(page.locator("th").first).to_be_in_viewport()
    colours = page.locator(".row").evaluate_all("rows => rows.map(row => getComputedStyle(row).backgroundColor)")
    assert colours[0] == colours[2] != colours[1]


def test_a_baseline_tells_new_accepted_and_fixed_apart(visit):
    for state, count in [("new", 1), ("accepted", 133), ("fixed", 1)]:
        expect(visit(f"#findings?state={state}", "compared").get_by_role("status")).to_contain_text(f"of {count}")
    expect(visit(name="compared").locator("#worst li")).to_have_count(1)


def test_the_export_has_the_filtered_rows_and_no_formula(visit, downloads):
    page = visit("#findings?check=gpu-deprecated-api")
    places = [row["place"] for row in csv.DictReader(saved_by(page.locator("#export"), downloads).splitlines())]
    assert places == ["'=cmd|<img src=x onerror=pwned=1>.cu:1:21", "kernels/race.cu:7:21"]
    expect(page.locator("img")).to_have_count(0)


def listed(page):
    """How many rows a list says that it has. It must show that many, or a whole page of them."""
    status = page.get_by_role("status").inner_text()
    count = int(status.split(" of ")[1]) if " to " in status else 0
    assert page.locator(".row").count() == min(count, 100)
    return count


def test_every_number_on_the_summary_opens_the_rows_that_it_counts(visit, inventory):
    bars = "bars => bars.map(bar => [bar.hash, parseInt(bar.lastChild.textContent.replace(',', ''))])"
    totals = "all => all.map(total => [total.closest('.card').querySelector('a').hash, +total.textContent])"
    for name in [inventory, "compared"]:
        page = visit(name=name)
        numbers = page.locator(".bar").evaluate_all(bars) + page.locator(".total").evaluate_all(totals)
        assert len(numbers) > 8
        for address, count in numbers:
            assert listed(visit(address, name)) == count, address


def test_the_numbers_in_the_summarys_remarks_agree_with_the_lists(visit, inventory):
    summary = visit(name=inventory).locator("main").inner_text()

    def said(words):
        return int(re.search(words.replace("N", r"(\d+)"), summary)[1])

    def rows(address):
        return visit(address, inventory).locator(".row")

    assert rows("#findings?optin=1").filter(has_text="(opt-in)").count() == said("N from opt-in checks") > 0
    for words, address in [
        ("N of the checks did not run", "#checks?q=did+not+run"),
        ("N unchecked", "#launches?checked=no"),
        ("N allocate", "#api?purpose=allocation"),
        ("N copy", "#api?purpose=copy+or+fill"),
        ("N synchronise", "#api?purpose=synchronisation"),
        ("N deprecated", "#api?q=removed+in"),
        ("N to CUDA 13", "#portability?platform=CUDA+13"),
        ("N to AMD", "#portability?platform=AMD"),
    ]:
        assert rows(address).count() == said(words) > 0, words
    for words, view, column, is_counted in [
        ("N of an unknown kernel", "launches", "kernel", lambda cell: "chosen at run time" in cell),
        ("N unlike the rest", "build", "odd one out", bool),
    ]:
        assert sum(is_counted(cell) for (cell,) in cells(visit(f"#{view}", inventory), column)) == said(words), words
    lines = cells(visit("#coverage", inventory), "lines")
    assert sum(int(cell or 0) for (cell,) in lines) == said("N lines under") > 0
    assert visit("#findings?files=1", inventory).locator("#files button").count() == 8 + said("and N more")


def test_a_row_stays_put_when_the_long_one_above_it_closes(visit):
    page = visit("#findings?open=40")
    following = page.locator("#row-41")
    following.evaluate("row => row.scrollIntoView({block: 'center'})")
    before = following.bounding_box()["y"]
    following.click()
    expect(following).to_have_attribute("aria-expanded", "true")
    assert abs(following.bounding_box()["y"] - before) < 2
    expect(page.locator(".detail h2")).to_be_in_viewport()
    # Nothing is above the first rows to take the place of what closes.
    page = visit("#findings?open=0")
    following = page.locator(".row").nth(1)
    page.locator(".row").nth(3).evaluate("row => row.scrollIntoView({block: 'end'})")
    following.click()
    expect(following).to_be_in_viewport()
    expect(page.locator(".detail h2")).to_be_in_viewport()


def cells(page, *columns):
    return list(zip(*(page.locator(f'.row [data-column="{name}"]').all_text_contents() for name in columns)))


def test_a_kernels_state_agrees_with_its_findings_and_says_why(visit, inventory):
    page = visit("#kernels", inventory)
    assert sorted(cells(page, "kernel", "state", "findings")) == [
        ("halve", "proved", "1"),
        ("in_header", "proved", "0"),
        ("reverse", "found", "2"),
        ("scatter", "undecided", "0"),
        ("tile", "proved", "0"),
    ]
    verdicts = page.locator(".questions li")
    for name, check, words in [
        ("scatter", "gpu-global-memory-race", "undecided.*contents of memory.*states.cu:10:"),
        ("in_header", "gpu-global-memory-race", "proved.*assuming that"),
    ]:
        press(page.get_by_role("button", name=name))
        expect(verdicts.filter(has_text=check)).to_have_text(re.compile(words))


def test_a_kernel_shows_its_own_launches_with_their_dynamic_shared_bytes(visit, inventory):
    page = visit("#kernels?q=tile", inventory)
    assert cells(page, "dynamic shared bytes") == [("32 or 64 or 128 or 256",)]
    press(page.locator(".row button"))
    expect(page.locator(".steps .dim")).to_have_text([re.compile(f"states.cu:{line}:") for line in range(14, 18)])


def test_menus_pick_what_was_never_launched_unchecked_or_undecided(visit, inventory):
    for view, menu, choice, column, expected in [
        ("kernels", "launch", "never launched", "kernel", ["in_header"]),
        ("kernels", "state", "undecided", "kernel", ["scatter"]),
        ("launches", "checked", "no", "kernel", ["reverse", "tile", "tile", "tile", "tile"]),
    ]:
        page = visit(f"#{view}", inventory)
        page.get_by_label(menu, exact=True).select_option(choice)
        expect(page.locator(f'.row [data-column="{column}"]')).to_have_text(expected)


def test_a_message_shows_whole_at_480_pixels(visit):
    page = visit("#findings")
    page.set_viewport_size({"width": 480, "height": 800})
    expect(page.locator('.row [data-column="message"]').first).to_be_in_viewport(ratio=1)


def test_the_position_outlasts_a_reload_and_forward_and_a_picked_file_keeps_the_focus(visit):
    page = visit()
    press(page.locator("#tab-findings"))
    page.locator(".scroll").evaluate("table => table.scrollTo(0, 900)")
    page.wait_for_function("() => history.state?.table[1] === 900")
    page.evaluate("history.back()")
    expect(page.locator("#worst")).to_be_visible()
    page.evaluate("history.forward()")
    expect(page.locator(".scroll")).to_have_js_property("scrollTop", 900)
    page.reload()
    assert page.locator(".scroll").evaluate("table => table.scrollTop") == 900
    press(page.locator("#by-file"))
    press(page.locator("#files button").first)
    expect(page.locator("#any-file")).to_be_focused()


def test_all_columns_fit_and_blanks_sort_last(visit):
    for view in ["findings", "kernels"]:
        assert visit(f"#{view}").locator(".scroll").evaluate("table => table.scrollWidth <= table.clientWidth")
    for order in ["", "descending"]:
        cells = visit(f"#kernels?sort=block&order={order}").locator('.row [data-column="block"]').all_text_contents()
        assert cells[0] and not cells[-1]
    expect(visit("#kernels?launch=never+launched").locator(".row")).to_have_count(1)


def test_calls_are_counted_in_their_own_files_and_a_reproducer_is_offered(visit, downloads):
    page = visit("#api?files=1&q=cudaThreadSynchronize")
    expect(page.locator("#files button")).to_contain_text(["1 ", "1 "])
    page = visit("#findings?check=gpu-out-of-bounds")
    press(page.locator(".row button"))
    assert "fill<32><<<dim3(7, 1, 1), dim3(33, 1, 1), 0>>>();" in saved_by(page.locator("#reproducer"), downloads)
