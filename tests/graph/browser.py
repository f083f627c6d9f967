"""Headless Chromium, for the tests and the benchmark of the report."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

BROWSER, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")

_FLAGS = (
    "--headless",
    "--window-size=1400,1100",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
)


@contextmanager
def chromium():
    # Without both paths, Selenium would go and download a browser.
    if not (BROWSER and DRIVER):
        raise FileNotFoundError("chromium and chromedriver must be on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in _FLAGS:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as browser:
        yield browser


def wait_for(browser, script):
    """The value of a JavaScript expression, once it is truthy."""
    return WebDriverWait(browser, 120, 0.1).until(
        lambda _: browser.execute_script(f"return {script}")
    )


def open_page(browser, page):
    """Open a recording's page. The seconds until its figures were drawn."""
    browser.get(page.as_uri())
    return int(wait_for(browser, "document.body.dataset.ready")) / 1000
