"""Take a picture of a report, such as docs/images/report.png."""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright


def main() -> None:
    parser = argparse.ArgumentParser(description="Take a picture of a results folder's report.html.")
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--cell", default="", metavar="SLUG", help="open this cell")
    parser.add_argument("--theme", choices=["light", "dark"], default="light")
    parser.add_argument("--size", type=int, nargs=2, default=[1200, 900], metavar=("WIDTH", "HEIGHT"))
    arguments = parser.parse_args()
    report = arguments.results.resolve() / "report.html"
    if not report.is_file():
        parser.error(f"{report} does not exist; `proofmatrix report --results {arguments.results}` writes it")
    if not (chromium := shutil.which("chromium")):
        parser.error("it needs Chromium: apt-get install chromium")
    width, height = arguments.size
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(viewport={"width": width, "height": height}, color_scheme=arguments.theme)
        page.goto(f"{report.as_uri()}#{arguments.cell}")
        page.screenshot(path=arguments.picture)


if __name__ == "__main__":
    main()
