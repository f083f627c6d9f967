"""Headless Chromium and Firefox, for the tests and the benchmark of the pages."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

_PROGRAMS = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}
_CHROMIUM_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
)
_FIREFOX_OFF = (
    "app.normandy.enabled",
    "app.update.auto",
    "browser.region.update.enabled",
    "browser.safebrowsing.downloads.remote.enabled",
    "browser.download.alwaysOpenPanel",
    "datareporting.healthreport.uploadEnabled",
    "datareporting.policy.dataSubmissionEnabled",
    "datareporting.usage.uploadEnabled",
    "extensions.update.enabled",
    "network.captive-portal-service.enabled",
    "network.connectivity-service.enabled",
    "toolkit.telemetry.enabled",
    "toolkit.telemetry.unified",
)
NAMES = tuple(_PROGRAMS)


def missing(name):
    """The programs of this browser that are not on PATH."""
    return [program for program in _PROGRAMS[name] if not shutil.which(program)]


@contextmanager
def start(name, downloads="", dark=False):
    """A browser whose pages are 1280 × 720."""
    # Without both paths, Selenium would go and download a browser.
    if missing(name):
        raise FileNotFoundError(f"{' and '.join(missing(name))} must be on PATH")
    launch = _chromium if name == "chromium" else _firefox
    with launch(*map(shutil.which, _PROGRAMS[name]), str(downloads), dark) as browser:
        browser.set_window_size(1280, 720)
        inner = browser.execute_script("return [innerWidth, innerHeight]")
        browser.set_window_size(2 * 1280 - inner[0], 2 * 720 - inner[1])
        yield browser


def _chromium(program, driver, downloads, dark):
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.add_experimental_option(
        "prefs",
        {
            "download.default_directory": downloads,
            "profile.default_content_setting_values.automatic_downloads": 1,
        },
    )
    for flag in (*_CHROMIUM_FLAGS, f"--blink-settings=preferredColorScheme={int(not dark)}"):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def _firefox(program, driver, downloads, dark):
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    preferences = dict.fromkeys(_FIREFOX_OFF, False) | {
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": downloads,
        "layout.css.prefers-color-scheme.content-override": int(not dark),
    }
    for key, value in preferences.items():
        options.set_preference(key, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def wait_for(browser, script, *arguments):
    """The value of a JavaScript expression, once it is truthy."""
    return WebDriverWait(browser, 60, 0.05).until(
        lambda _: browser.execute_script(f"return {script}", *arguments), script
    )


def open_page(browser, address):
    """The seconds until the page's figures were drawn."""
    browser.get(address)
    return int(wait_for(browser, "document.body.dataset.ready")) / 1000
