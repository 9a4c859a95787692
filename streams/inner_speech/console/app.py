"""The site's addresses, and what every answer has in common."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Final

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from inner_speech.console import views
from inner_speech.console.access import admit
from inner_speech.console.errors import ErrorPage
from inner_speech.console.visit import Site, Unfinished, Visit
from inner_speech.service import logs

View = Callable[[Visit], Awaitable[Response]]

VIEWS: Final[dict[str, View]] = {
    "/": views.home,
    "/stuck": views.stuck,
    "/troubles": views.troubles,
    "/task": views.task,
    "/review": views.review,
    "/rules": views.rules,
}
_STATIC: Final = {
    "console.css": "text/css",
    "console.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}
_HEADERS: Final = {
    "content-security-policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


def build(site: Site) -> Starlette:
    def route(path: str, view: View, *methods: str) -> Route:
        async def endpoint(request: Request) -> Response:
            response = await _answer(view, Visit(site, request))
            response.headers.update(_HEADERS)
            return response

        return Route(path, endpoint, methods=methods)

    return Starlette(
        routes=[
            *(route(path, view, "GET", "POST") for path, view in VIEWS.items()),
            route("/verdict", views.verdict, "POST"),
            *(_static(name, kind) for name, kind in _STATIC.items()),
            # With the broker away it is still ready: its pages say so.
            *(Route(path, JSONResponse({"status": "ok"})) for path in ("/livez", "/readyz")),
            route("/{rest:path}", _nowhere, "GET", "POST"),
        ]
    )


def _static(name: str, kind: str) -> Route:
    content = files("inner_speech.console").joinpath("static", name).read_bytes()
    return Route(f"/static/{name}", Response(content, headers=_HEADERS, media_type=kind))


async def _nowhere(visit: Visit) -> Response:
    raise ErrorPage(404, "Not found", "the console has no such page; choose one above")


async def _answer(view: View, visit: Visit) -> Response:
    try:
        request = visit.request
        ports = request.scope["client"][1], request.scope["server"][1]
        admit(request.method, request.headers, visit.site.token, ports)
        return await view(visit)
    except Unfinished as unfinished:
        if unfinished.scan is None:
            return visit.show("stopped")
        done, total = unfinished.scan.source.progress()
        percent = min(100, 100 * done // total) if total else ""
        response = visit.show("scanning", 202, percent=percent)
        response.headers["scan-percent"] = str(percent)
        return response
    except ErrorPage as error:
        refusal = error
    except Exception as error:
        logs.log_bug(error)
        refusal = ErrorPage(
            500, "The console has a bug", "please report it, with the console's log"
        )
    response = visit.show("refused", refusal.status, refusal=refusal)
    if refusal.status == 401:
        response.headers["www-authenticate"] = 'Basic realm="inner-speech console"'
    return response
