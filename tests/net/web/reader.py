"""Somebody who reads the web page in headless Chromium."""

import os
import shutil

from selenium import webdriver
from selenium.common.exceptions import (
    ElementClickInterceptedException, NoSuchElementException, StaleElementReferenceException,
    TimeoutException)
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

PASSING = [ElementClickInterceptedException, NoSuchElementException, StaleElementReferenceException]


class Reader:
    def __init__(self, home):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium") or ""
        options.accept_insecure_certs = True  # The test's own authority signed it.
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        # As if the reader had picked their client certificate, if they have one.
        options.add_experimental_option("prefs", {
            "profile.content_settings.exceptions.auto_select_certificate":
                {os.environ["SITE"] + ",*": {"setting": {"filters": [{}]}}}})
        for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                     "disable-background-networking", "disable-component-update", "lang=en-US",
                     *(["no-sandbox"] if os.geteuid() == 0 else [])]:
            options.add_argument("--" + flag)
        driver = Service(shutil.which("chromedriver") or "",
                         env={**os.environ, "HOME": home, "TZ": "Asia/Tokyo"})
        self.browser = webdriver.Chrome(service=driver, options=options)
        self.has_screen(1280)

    def has_screen(self, width, theme="light", height=800):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": theme}]})

    def opens(self, path):
        self.browser.get(os.environ["SITE"] + path)

    def evaluate(self, expression, *arguments):
        return self.browser.execute_script("return " + expression, *arguments)

    def one(self, selector):
        return self.until(lambda: self.browser.find_element(By.CSS_SELECTOR, selector))

    def texts(self, selector):
        """With each run of white space as one space."""
        found = self.evaluate(
            "[...document.querySelectorAll(arguments[0])].map((each) => each.innerText)", selector)
        return [" ".join(text.split()) for text in found]

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def until(self, condition, what=""):
        try:
            return WebDriverWait(self.browser, 45, 0.1, PASSING).until(lambda _: condition())
        except TimeoutException:
            raise AssertionError(f"waited in vain for {what} on:\n{self.text('body')}") from None

    def sees(self, selector, *texts):
        self.until(lambda: all(text in self.text(selector) for text in texts), texts)

    def sees_only(self, selector, texts):
        self.until(lambda: self.texts(selector) == texts, texts)

    def clicks(self, text, within="body"):
        self.until(lambda: self.one(within).find_element(By.LINK_TEXT, text).click() or True, text)

    def chooses(self, selector, text):
        self.until(lambda: Select(self.one(selector)).select_by_visible_text(text) or True, text)

    def enters(self, selector, text):
        self.one(selector).send_keys(text + "\n")

    def presses(self, *keys):
        ActionChains(self.browser, duration=0).send_keys(*keys).perform()

    def focus(self):
        return self.evaluate("document.activeElement.innerText")

    def errors(self):
        """Such as a script's, or a breach of the Content-Security-Policy; not refused requests."""
        return [entry for entry in self.browser.get_log("browser") if entry["source"] != "network"]
