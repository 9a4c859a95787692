"""A console in this process, and its pages as a reader meets them."""

import base64
import threading
from contextlib import closing, contextmanager
from html.parser import HTMLParser
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from inner_speech.console.query import link
from inner_speech.console.server import Server, listen

OWN = {"sec-fetch-site": "same-origin"}


class Shown(HTMLParser):
    def __init__(self, url, response):
        super().__init__()
        self.url, self.status, self.headers = url, response.status, response.headers
        self.html, self.elements, self._words = response.read().decode(), [], []
        self.feed(self.html)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag in ("td", "span"):
            self._words.append(" ")

    def handle_data(self, data):
        self._words.append(data)

    def all(self, kind, attribute):
        """That attribute of the elements of that class."""
        return [has[attribute] for _, has in self.elements if kind in has.get("class", "").split()]


class Reader:
    def __init__(self, url):
        self._address = urlsplit(url).netloc

    def get(self, path, headers=None, **query):
        return self._ask("GET", link(path, **query), None, headers or {})

    def head(self, path):
        return self._ask("HEAD", path, None, {})

    def post(self, path, headers=OWN, **form):
        return self._ask("POST", path, urlencode(form), headers)

    def _ask(self, method, url, body, headers):
        with closing(HTTPConnection(self._address, timeout=120)) as http:
            http.request(method, url, body, headers)
            shown = Shown(url, http.getresponse())
        return self.get(shown.headers["location"], headers) if shown.status == 303 else shown


def shown_at(url, **query):
    """The text of a console's first page, however long it takes."""
    while (shown := Reader(url).get("/", **query)).status == 202:
        pass
    return shown.text


def signed_in(password):
    return {"authorization": f"Basic {base64.b64encode(f'ada:{password}'.encode()).decode()}"}


@contextmanager
def serving(site):
    server, listener = Server(site), listen("127.0.0.1", 0, site.token)
    reader = Reader(f"http://127.0.0.1:{listener.getsockname()[1]}")
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        yield reader
    finally:
        server.should_exit = server.force_exit = True
        thread.join()
