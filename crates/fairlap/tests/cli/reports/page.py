"""Drives a report's page in Chromium: page.py CHROMIUM FILE CHECK MARKUP."""

import csv
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from playwright.sync_api import expect, sync_playwright

chromium, file, check, markup = sys.argv[1:]


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_text()


def leaderboard(page):
    names, tasks = page.locator(".ranking .name"), page.locator("#tasks")
    expect(names).to_have_text(["10", "2", "constructor", markup])
    expect(page.locator(".ranking tbody tr").nth(1)).to_contain_text("80.0%68.2–88.2")
    page.get_by_role("button", name="geomean", exact=True).click()
    expect(names).to_have_text([markup, "constructor", "2", "10"])
    page.keyboard.press("Enter")
    expect(names).to_have_text(["10", "2", "constructor", markup])
    page.get_by_label("Sort by").select_option("tokens_input")
    expect(page.locator("th[aria-sort=ascending]")).to_contain_text("tokens_input")

    dashes = page.locator("#curves polyline").evaluate_all(
        "all => all.map(it => it.getAttribute('stroke-dasharray'))"
    )
    assert len(set(dashes)) == 4, "the curves differ without colour"
    page.locator(".ranking input").first.uncheck()
    expect(page.locator("#curves polyline")).to_have_count(3)
    expect(page.locator("#cost [role=img] .marker")).to_have_count(4)
    page.get_by_label("Ratio of").select_option("solve rate")
    expect(page.locator(".forest tbody tr").first).to_contain_text("0.800× as many solved")
    page.locator(".matrix tbody tr").nth(1).locator("td").nth(2).click()
    expect(page.locator("#agreement [role=status]")).to_contain_text("2 and constructor: 0.55")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#agreement [role=status]")).to_contain_text("constructor and 2: 0.55")

    tasks.get_by_role("button", name="Next").click()
    expect(tasks.get_by_role("status")).to_have_text("26–50 of 60 tasks")
    page.get_by_label("Tasks", exact=True).select_option("language: go")
    page.get_by_label("Outcome").select_option("solved by all")
    expect(tasks.get_by_role("status")).to_have_text("1–12 of 12 tasks")
    page.get_by_label("Search tasks").fill("T03")
    tasks.get_by_role("button", name="t03").click()
    expect(page.locator("dialog summary b")).to_have_text(["10", "2", "constructor", markup])
    expect(page.locator("dialog summary").nth(1)).to_contain_text("correct, 3.00×")
    page.keyboard.press("Escape")
    page.get_by_label("Search set-ups").fill("CONS")
    expect(names).to_have_text(["constructor"])
    page.get_by_label("Search set-ups").fill("nobody")
    expect(page.locator("#leaderboard")).to_contain_text("No set-up matches")
    page.get_by_label("Search set-ups").fill("")

    body, light, dark = page.locator("body"), "rgb(255, 255, 255)", "rgb(20, 23, 28)"
    expect(body).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)
    page.get_by_label("Switch between light and dark").click()
    expect(body).to_have_css("background-color", light)


def study(page):
    """Seven models, each with and without a skill that costs 15% more. qwen is the weakest."""
    board, pairs, tasks = (page.locator(it) for it in ("#leaderboard", "#comparisons", "#tasks"))
    expect(board.locator(".conclusion")).to_contain_text("m0 leads with 100.0% on cgre (time saved")
    expect(board.locator("thead")).to_contain_text("rbrcorrect and as fast as the expert")

    page.get_by_label("Ratio of").select_option("cost")
    first = pairs.locator("tbody tr").first
    expect(first).to_contain_text("m0+skillagainst m01.15× the cost")
    page.get_by_label("Ratio of").select_option("cost, with the weights 1,0.1,5")
    page.get_by_label("Pairs").select_option("against qwen")
    expect(pairs.locator("thead")).to_contain_text("against qwen")
    expect(pairs.locator("tbody tr")).to_have_count(13)

    page.get_by_label("Search set-ups").press_sequentially("qwen")
    expect(page.locator("#curves polyline")).to_have_count(2)
    page.go_back()
    expect(page.get_by_label("Search set-ups")).to_have_value("")
    expect(page.locator("#curves polyline")).to_have_count(6)

    # qwen fails on every task in go, and on none in c.
    failures = page.locator(".failures tbody tr").last
    page.get_by_label("Tasks", exact=True).select_option("language: go")
    expect(failures).to_contain_text("4 failed100.0%")
    expect(pairs.locator("tbody tr").first.locator("td").nth(3)).to_have_text("4")
    page.locator(".matrix tbody tr").first.locator("td").last.click()
    expect(page.locator("#agreement [role=status]")).to_contain_text("on 4 tasks")
    page.emulate_media(media="print")
    expect(page.get_by_text("Only language: go")).to_be_visible()
    page.emulate_media(media="screen")

    table = csv.DictReader(saved(page, board.get_by_text("Save as CSV")).splitlines())
    rows = {it["setup"]: it for it in table}
    assert (rows["qwen"]["cgre"], rows["qwen"]["cgre_tasks"]) == ("0", "4") and "'=m1" in rows
    for section in ("#curves", "#cost", "#comparisons"):
        picture = ElementTree.fromstring(saved(page, page.locator(section).get_by_text("as SVG")))
        assert "=m1" in "".join(picture.itertext())
        assert any(it.get("fill") == "rgb(10, 98, 176)" for it in picture.iter()) or (
            section == "#comparisons"
        )

    page.go_back()
    expect(page.get_by_label("Tasks", exact=True)).to_have_value("all")
    expect(failures).to_contain_text("4 failed50.0%")
    board.locator("tbody tr").last.get_by_text("4 failed").click()
    expect(tasks.get_by_role("status")).to_have_text("1–4 of 4 tasks")
    tasks.get_by_role("button", name="t1").click()
    expect(page.locator("dialog .trial[open]")).to_contain_text("wrong answer")

    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("dialog .trial[open] summary b")).to_have_text("qwen+skill")
    expect(other.get_by_label("Pairs")).to_have_value("against qwen")
    other.goto(page.url.split("#")[0] + "#scope=none&sort=constructor&task=x&page=-1&plotted=")
    expect(other.locator(".ranking tbody tr")).to_have_count(14)
    expect(other.locator("dialog")).to_have_count(0)
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)


def apart(page):
    expect(page.locator("#leaderboard h3")).to_have_text(
        ["Judged with baseline numpy", "Judged with baseline c"]
    )
    expect(page.locator(".rank")).to_have_text(["1", "1"])
    expect(page.locator("#curves polyline")).to_have_count(1)


def bare(page):
    expect(page.locator(".ranking")).to_contain_text("1 not judged")
    page.get_by_role("button", name="u", exact=True).click()
    expect(page.locator("dialog")).to_contain_text("There was no candidate")


def trial(page):
    expect(page.locator("#turns [role=img] .marker")).to_have_count(3)
    page.get_by_role("button", name="twice").click()
    dialog = page.locator("dialog")
    expect(dialog.locator("h3")).to_have_text(["Verdict", "Rounds", "Diff", "Transcript"])
    expect(dialog.locator(".removed").filter(has_text="volatile")).to_have_count(1)
    expect(dialog.locator(".added").filter(has_text=markup)).to_have_count(1)
    expect(dialog.locator(".message").last).to_contain_text(markup)
    assert dialog.locator("[role=img] .marker").count() >= 7
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    dialog.get_by_text("Copy the diff").click()
    expect(dialog).to_contain_text("Copied")
    folder = Path(file).parent
    (folder / "solution.c").write_bytes((folder / "twice/reference.c").read_bytes())
    diff = page.evaluate("navigator.clipboard.readText()")
    subprocess.run(["git", "apply"], input=diff, text=True, cwd=folder, check=True)
    assert (folder / "solution.c").read_text().endswith(f"{markup}\n")


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=chromium)
    page = browser.new_context(offline=True).new_page()
    # The machine is busy with other tests.
    page.set_default_timeout(120_000)
    expect.set_options(timeout=60_000)
    faults, requests = [], []
    page.on("pageerror", faults.append)
    page.on("console", lambda it: faults.append(it.text))
    page.on("request", lambda it: requests.append(it.url))
    page.goto(Path(file).as_uri())
    assert not faults, faults
    globals()[check](page)

    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate("new Promise(it => requestAnimationFrame(() => requestAnimationFrame(it)))")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360, "it fits a phone"
    sideways = "all => all.some(it => it.parentNode.scrollWidth > it.parentNode.clientWidth)"
    assert not page.locator(".ranking, .failures").evaluate_all(sideways), "no digit is cut off"
    assert page.locator("img").count() == 0 and page.title().endswith("fairlap report")
    assert "NaN" not in page.locator("main").inner_html()
    assert not faults and len(requests) == 1, (faults, requests)
    print("checked")
