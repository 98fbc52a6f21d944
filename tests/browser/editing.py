"""Opening the editor's page, and using it as a person would."""

import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import bin2sql


class Editor:
    def __init__(self, page):
        self.page = page

    def settle(self):
        """Wait for every answer, and for any card that is being fitted."""
        self.page.wait_for_selector('body[aria-busy="false"]:not(:has([aria-busy="true"]))')

    def keys(self, *keys):
        """Press each key. A text in a list is typed."""
        for key in keys:
            if isinstance(key, list):
                self.page.keyboard.type(key[0])
            else:
                self.page.keyboard.press(key)
            self.settle()

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.settle()

    def open(self, feature):
        self.page.locator("nav").get_by_title(feature, exact=True).click()
        self.settle()

    def column(self, name):
        return self.page.locator(f'#bins [data-column="{name}"]').all_text_contents()

    def rows(self):
        return [int(text.replace(",", "")) for text in self.column("rows")]

    def cuts(self):
        return [cut.get_attribute("aria-valuetext") for cut in self.page.locator(".cut").all()]


@contextmanager
def visiting(browser, address, size=(1440, 1000), **options):
    """The page at an address, which must log no error and ask no other host for anything."""
    viewport = dict(zip(("width", "height"), size, strict=True))
    with browser.new_context(viewport=viewport, **options) as context:
        page, problems, requests = context.new_page(), [], []
        page.set_default_timeout(20_000)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        editor = Editor(page)
        editor.settle()
        yield editor
    # A page looks for news until it finds that the editor has stopped.
    assert [text for text in problems if "net::ERR_" not in text] == []
    assert [url for url in requests if not url.startswith(address)] == []


@contextmanager
def editing(browser, data=None, engine=None, **options):
    """The page of `bin2sql.edit`, which runs in another thread and so starts quickly."""
    addresses = queue.SimpleQueue()
    with ThreadPoolExecutor(1) as pool, browser.new_context() as closer:
        run = pool.submit(
            bin2sql.edit, "bins.yml", data, engine=engine, browser=False, ready=addresses.put
        )
        run.add_done_callback(lambda _: addresses.put(None))
        address = addresses.get() or run.result()
        try:
            with visiting(browser, address, **options) as editor:
                yield editor
        finally:
            origin = {"Origin": f"http://{urlsplit(address).netloc}"}
            closer.request.post(f"{address}do/close", data={"discard": True}, headers=origin)
