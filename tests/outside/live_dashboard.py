"""Uses the dashboard in headless Chromium, and reads its metrics with Prometheus's parser.

Usage: live_dashboard.py URL FOLDER_FOR_SCREENSHOTS. The sources are `face` and a dead `door`.
"""

import re
import shutil
import sys
import time
import urllib.request

from playwright.sync_api import expect, sync_playwright
from prometheus_client.openmetrics.parser import text_string_to_metric_families

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
CENTRE = "canvas => canvas.width && canvas.getContext('2d').getImageData(240, 180, 1, 1).data[0]"


def pictures_encoded(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    families = text_string_to_metric_families(direct.open(f"{url}metrics").read().decode())
    return {family.name: family.samples for family in families}["facstream_pictures"][0].value


def use(page, url, folder):
    page.goto(url)
    expect(page.locator("#rate")).to_contain_text("fps")
    expect(page.locator("#delay")).to_contain_text("ms")
    for _ in range(3):
        expect(page.locator("#AU12")).not_to_have_class(re.compile("present"))
        expect(page.locator("#AU12")).to_have_class(re.compile("present"))
    expect(page.locator("#alerts")).to_contain_text("<b>grin</b>")
    page.screenshot(path=f"{folder}/dashboard.png")
    assert page.locator("#alerts b, #log b").count() == 0, "a rule's name became markup"
    assert page.locator("#picture").evaluate(CENTRE) > 50, "the picture is dark"
    page.get_by_role("button", name="Set neutral now").click()
    expect(page.locator("#answer")).to_have_text("Neutral is set")
    expect(page.locator("#log")).to_contain_text("the neutral face was set")
    page.set_viewport_size({"width": 420, "height": 900})
    page.get_by_role("button", name="door").click()
    expect(page.locator("#trouble")).to_contain_text("No frames from")
    page.screenshot(path=f"{folder}/dashboard-narrow.png")
    page.get_by_role("navigation", name="Sources").get_by_role("button", name="face").click()
    expect(page.locator("#trouble")).to_be_hidden()


def main(url, folder):
    expect.set_options(timeout=60_000)
    assert pictures_encoded(url) == 0
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1280, "height": 980})
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        page.on("request", lambda asked: asked.url.startswith(url) or faults.append(asked.url))
        use(page, url, folder)
        browser.close()
    assert not faults, faults
    time.sleep(2)
    after_leaving = pictures_encoded(url)
    time.sleep(2)
    assert pictures_encoded(url) == after_leaving > 0


if __name__ == "__main__":
    main(*sys.argv[1:])
