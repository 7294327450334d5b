"""The experimenter's page, on loopback. Browsers ask for the state, so none can hold it up."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import uvicorn
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from dualtake.core.errors import InputError
from dualtake.live.page.saved import as_json, page_file
from dualtake.live.page.state import PageState

_LOOPBACK = "127.0.0.1"
_GLANCE, _LONGEST_WAIT = 0.05, 20.0  # s
_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/charts.js": ("charts.js", "text/javascript"),
    "/page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@contextmanager
def serve(state: PageState, port: int) -> Iterator[str]:
    """Yield the page's address. Port 0 takes any free one."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError) as error:
        cause = f"cannot be opened ({getattr(error, 'strerror', error)})"
        raise InputError(f"port {port}", cause, "Choose another, or 0 for any.") from error
    config = uvicorn.Config(
        _application(state),
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="critical",
        server_header=False,
        proxy_headers=False,
        limit_concurrency=64,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    with listener:
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        thread.start()
        try:
            yield address
        finally:
            state.ended = True
            server.should_exit = True
            thread.join()


def _application(state: PageState) -> ASGIApp:
    pages = {path: (page_file(name), kind) for path, (name, kind) in _FILES.items()}

    async def answer(request: Request) -> Response:
        path = request.scope["path"]
        if not _is_ours(request):
            return PlainTextResponse("Open this page at the address that the monitor gave.", 403)
        if request.method != "GET":
            return PlainTextResponse("This page only shows.", 405, {"Allow": "GET"})
        # An open request is how a page learns of the end, before the server goes.
        for _ in range(round(_LONGEST_WAIT / _GLANCE) if path == "/end" else 0):
            if not state.ended:
                await asyncio.sleep(_GLANCE)
        if path in ("/state", "/end"):
            return Response(as_json(state.snapshot()), media_type="application/json")
        if path in pages:
            return Response(pages[path][0], media_type=pages[path][1])
        return PlainTextResponse("There is no such page.", 404)

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        response = await answer(Request(scope))
        response.headers.update(_HEADERS)
        await response(scope, receive, send)

    return application


def _is_ours(request: Request) -> bool:
    """Another site can reach loopback through the browser, or by pointing its own name here."""
    host = request.headers.get("host", "")
    name, _, port = host.partition(":")
    return (
        name in (_LOOPBACK, "localhost")
        and (not port or port.isdigit())
        and request.headers.get("origin") in (None, f"http://{host}")
    )
