"""Uses a run's report in headless Chromium, and prints what it measured as JSON.

Usage: use_report.py RUN_DIR [SCREENSHOT]
"""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

FOLDER = Path(sys.argv[1]).resolve()
RUN = json.loads((FOLDER / "run.json").read_text())
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# The fastest of several, with the pixels read back so that the drawing is really done.
TIME_REDRAW = """Math.min(...[1, 2, 3, 4, 5].map(() => {
  const start = performance.now();
  draw();
  run.people.forEach((person) => person.canvas.getContext("2d").getImageData(0, 0, 1, 1));
  return performance.now() - start;
}))"""

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    page = browser.new_page(viewport={"width": 1500, "height": 860})
    faults = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda it: it.url.startswith(("file:", "data:")) or faults.append(it.url))
    page.goto((FOLDER / "report.html").as_uri())
    load_ms = page.evaluate(
        "performance.getEntriesByType('navigation')[0].domContentLoadedEventEnd"
    )
    assert page.inner_text("h1") == FOLDER.name
    for name in RUN["settings"]["names"].values():
        assert name in page.inner_text("#summary"), name
    assert page.locator("script").count() == 2 and page.locator("b").count() == 0
    counts = page.locator("#summary td:nth-child(2)").all_inner_texts()
    assert sum(map(int, counts)) == sum(RUN["events"].values())

    def click_at(share):
        box = page.locator("#axis").bounding_box()
        gutter = page.evaluate("GUTTER")
        page.mouse.click(box["x"] + gutter + share * (box["width"] - gutter), box["y"] + 8)

    length = page.evaluate("run.length") / 1000
    if "live" not in RUN:
        page.wait_for_function("() => video.readyState >= 2")
        click_at(0.58)
        page.wait_for_function("() => !video.seeking")
        wanted = RUN["input"]["first_frame_time"] + 0.58 * length
        assert abs(page.evaluate("video.currentTime") - wanted) < length / 500
    page.wait_for_timeout(700)
    if len(sys.argv) > 2:
        page.screenshot(path=sys.argv[2])
    redraw_ms = page.evaluate(TIME_REDRAW)
    ticks = page.evaluate("axis.toDataURL()")
    page.click("#zoom-in")
    assert abs(page.evaluate("view.to - view.from") - 500 * length) < 1
    page.wait_for_function("(before) => axis.toDataURL() !== before", arg=ticks)
    assert not faults, faults
    print(json.dumps({"load_ms": round(load_ms), "redraw_ms": round(redraw_ms)}))
