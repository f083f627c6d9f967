"""What a user does on a page, and sees there."""

import base64
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pypdfium2
from selenium.webdriver import ActionChains
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.remote.webdriver import WebDriver

from tests.graph.browser import open_page, wait_for


@dataclass
class Page:
    browser: WebDriver
    downloads: Path

    def open(self, address):
        open_page(self.browser, address)

    def run(self, script, *arguments):
        return self.browser.execute_script(f"return {script}", *arguments)

    def wait_for(self, script, *arguments):
        return wait_for(self.browser, script, *arguments)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def each(self, selector, expression):
        """The value of a JavaScript `expression` about `each` of the elements."""
        script = f"[...document.querySelectorAll(arguments[0])].map((each) => {expression})"
        return self.run(script, selector)

    def texts(self, selector):
        return self.each(selector, "each.textContent.trim()")

    def column(self, table, name):
        """The values of a table's column, in the rows on show."""
        index = self.each(f"#{table} th", "each.dataset.column").index(name) + 1
        cells = f"#{table} tbody tr:not(.filtered) > :nth-child({index})"
        return self.each(
            cells, "each.dataset.number ? +each.dataset.number : each.textContent.trim()"
        )

    def centre(self, selector):
        self.run("document.querySelector(arguments[0]).scrollIntoView({block: 'center'})", selector)
        return self.find(selector)

    def click(self, selector):
        self.centre(selector).click()

    def fill(self, selector, text):
        self.centre(selector).clear()
        self.find(selector).send_keys(text)

    def press(self, *keys):
        ActionChains(self.browser, 0).send_keys(*keys).perform()

    def seek(self, time_s):
        self.run("location.hash = arguments[0]", f"t={time_s}")
        self.wait_for(
            "Math.abs(document.getElementById('scrub').value - arguments[0]) < 0.01", time_s
        )

    def on_floor(self, x, y):
        """Where in the window a place is, going by the numbers on the floor plan's axes."""
        self.centre("#plan")
        left, top = self.run(
            "(({x, y}) => [x, y])(document.getElementById('plan').getBoundingClientRect())"
        )
        spot = []
        for axis, metres, edge in (("x", x, left), ("y", y, top)):
            ticks = self.each(
                f"#plan .{axis}-tick", f"[+each.textContent, +each.getAttribute('{axis}')]"
            )
            spot.append(round(edge + np.polyval(np.polyfit(*np.transpose(ticks), 1), metres)))
        return spot

    def click_floor(self, x, y, drag_to=None):
        actions = ActionChains(self.browser, 0)
        mouse = actions.w3c_actions.pointer_action
        mouse.move_to_location(*self.on_floor(x, y)).pointer_down()
        if drag_to:
            mouse.move_to_location(*self.on_floor(*drag_to))
        mouse.pointer_up()
        actions.perform()

    def save(self, selector):
        """Click something that sends an edit. Gives the message that comes of it."""
        self.run("document.getElementById('status').className = ''")
        self.click(selector)
        return self.wait_for("document.querySelector('#status:is(.saved, .fault)')?.textContent")

    def download(self, selector):
        for file in self.downloads.iterdir():
            file.unlink()
        self.click(selector)
        for _ in range(600):
            files = list(self.downloads.iterdir())
            if (
                len(files) == 1
                and files[0].suffix in (".svg", ".png", ".csv")
                and files[0].stat().st_size
            ):
                return files[0]
            time.sleep(0.05)
        raise TimeoutError(selector)

    def print(self):
        return pypdfium2.PdfDocument(base64.b64decode(self.browser.print_page(PrintOptions())))

    def errors(self):
        """Only Chromium's driver tells of them. A refused edit is no fault of the page."""
        log = self.browser.get_log("browser") if self.browser.name.startswith("chrom") else []
        return [own for own in log if own["level"] == "SEVERE" and own["source"] != "network"]
