"""Drives a report's page in Chromium: page.py CHROMIUM FILE CHECK MARKUP."""

import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

chromium, file, check, markup = sys.argv[1:]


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
    expect(page.locator(".forest tbody tr").first).to_contain_text("0.800×")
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


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=chromium)
    page = browser.new_page(offline=True)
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
    assert page.locator("img").count() == 0 and page.title().endswith("fairlap report")
    assert "NaN" not in page.locator("main").inner_html()
    assert not faults and len(requests) == 1, (faults, requests)
    print("checked")
