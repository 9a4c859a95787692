"""The Chromium on the PATH, for the console's picture and its test."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright


@contextmanager
def browser(width: int, height: int) -> Iterator[Page]:
    if not (chromium := shutil.which("chromium")):
        raise FileNotFoundError("install Chromium, as `chromium` on the PATH")
    with sync_playwright() as playwright:
        # Without coloured edges to its letters, a picture is much smaller.
        flags = ["--disable-gpu", "--disable-quic", "--disable-lcd-text"]
        with playwright.chromium.launch(executable_path=chromium, args=flags) as launched:
            yield launched.new_page(viewport={"width": width, "height": height})
