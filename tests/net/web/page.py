"""page.py STORY: reads the web page in headless Chromium, on a server that page_test.cc set up."""

import os
import shutil
import subprocess
import sys

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException, TimeoutException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait


class Reader:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium") or ""
        options.accept_insecure_certs = True  # The test's own authority signed it.
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                     "disable-background-networking", "disable-component-update",
                     "window-size=1280,900", *(["no-sandbox"] if os.geteuid() == 0 else [])]:
            options.add_argument("--" + flag)
        self.browser = webdriver.Chrome(service=Service(shutil.which("chromedriver") or ""),
                                        options=options)
        self.browser.get(os.environ["PAGE"])

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return "\n".join(element.text for element in self.all(selector))

    def until(self, condition):
        try:
            WebDriverWait(self.browser, 60, 0.1, [StaleElementReferenceException]).until(
                lambda _: condition())
        except TimeoutException:
            raise AssertionError("waited in vain on this page:\n" + self.text("body"))

    def sees(self, selector, *texts):
        self.until(lambda: all(text in self.text(selector) for text in texts))

    def clicks(self, text):
        def click():
            self.browser.find_element(By.LINK_TEXT, text).click()
            return True
        self.until(click)

    def enters(self, selector, text):
        self.all(selector)[0].send_keys(text + "\n")

    def sees_chart(self, admissions):
        self.until(lambda: any(chart.get_attribute("aria-label").startswith(f"{admissions} admit")
                               for chart in self.all("#chart svg")))


def sluice(*arguments):
    subprocess.run([os.environ["PROGRAM"], *arguments], check=True)


def operator(reader):
    reader.sees("#tree > .node", "lab cohort", "6 of 8, 2 free")
    reader.sees("#tree .node .node", "6 of 4, 2 borrowed", "0 of 4, 2 lent, 2 free")
    used, borrowed = (reader.all(f"#tree .node .node .{part}")[0].size["width"]
                      for part in ("used", "borrowed"))
    assert borrowed > 0 and abs(used - 2 * borrowed) <= 2, (used, borrowed)
    reader.sees("#waiting", "b/render", "WaitingForQuota", "a/lost", "Misconfigured")
    reader.sees_chart(admissions=1)

    reader.clicks("b")
    reader.sees("#waiting", "Waiting in b")
    assert "a/lost" not in reader.text("#waiting")
    reader.clicks("b/render")
    reader.sees("#unit", "Held by", "a/train", "It would be admitted now with", "Created")

    markup = "<img src=x onerror=alert(1)><b>bold</b>"
    sluice("finish", "-n", "a", "train", "--message", markup)
    reader.sees("#waiting", "No unit is waiting.")
    reader.sees("#unit", "Admitted")
    reader.sees("#tree", "5 of 4, 1 borrowed")
    reader.sees_chart(admissions=2)

    reader.enters("#find-name", "a/train")
    reader.sees("#unit", markup)
    assert not reader.all("#unit img, #unit b")
    assert reader.browser.get_log("browser") == []
    reader.enters("#find-name", "nobody")
    reader.sees("#unit", "not found")


def tenant(reader):
    reader.sees("#sign-in", "Token")
    assert reader.text("#main") == ""
    reader.enters("#token", os.environ["TOKEN"])
    reader.sees("#totals", "100,001 waiting")
    reader.sees("#waiting", "b/render", "and 99,951 more")
    assert len(reader.all("#waiting tbody tr")) == 50
    reader.sees_chart(admissions=0)

    reader.clicks("b/render")
    reader.sees("#unit", "a unit of another namespace")
    assert not any(name in reader.browser.page_source for name in ("train", "lost"))
    reader.enters("#find-name", "a/train")
    reader.sees("#unit", "bea may not read")
    assert "Timeline" not in reader.text("#unit")


if __name__ == "__main__":
    reader = Reader()
    try:
        {"operator": operator, "tenant": tenant}[sys.argv[1]](reader)
    finally:
        reader.browser.quit()
