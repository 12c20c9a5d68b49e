"""Who may talk to the app, and what its page may load.

Any web page that the user visits can send requests to 127.0.0.1, and so can any other account on
the machine. The token keeps out both. `Host` defeats a name that is rebound to this address, and
`Origin` a page that opens a WebSocket, which browsers allow across sites.
"""

from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"

UPLOAD_LIMIT = 2_000_000_000
"""Bytes in a file that is sent through the page. One named on the command line has no limit."""

TOO_LARGE = f"A file can be at most {UPLOAD_LIMIT / 1e9:g} GB."

_POLICY = (
    # Shiny's page, and several of its components, start themselves from inline scripts.
    "default-src 'self'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; font-src 'self' data:; "
    "object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    """An app that answers only its own page.

    The app is served under `/TOKEN/`, so that each relative link carries the token. A cookie would
    not do, since browsers send it to every port of the host.
    """

    app: ASGIApp
    port: int
    token: str

    @property
    def address(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/?token={self.token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif (answer := self._own_answer(HTTPConnection(scope))) is None:
            await self.app({**scope, "root_path": f"/{self.token}"}, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # Before it is accepted, this is a 403.
        else:
            await answer(scope, receive, send_with_headers)

    def _own_answer(self, request: HTTPConnection) -> Response | None:
        """None if the request is for the app to answer."""
        if not self._from_own_page(request):
            return PlainTextResponse("Unknot answers only its own page.", 403)
        if not self._is_token(request.scope["path"].removeprefix("/").partition("/")[0]):
            if self._is_token(request.query_params.get("token", "")):
                return RedirectResponse(f"/{self.token}/")
            return PlainTextResponse("Open the whole address that Unknot printed.", 403)
        if "transfer-encoding" in request.headers:
            return PlainTextResponse("The length of an upload must be stated.", 411)
        # The server reads no more of a body than its stated length.
        if int(request.headers.get("content-length", 0)) > UPLOAD_LIMIT:
            return PlainTextResponse(TOO_LARGE, 413)
        return None

    def _from_own_page(self, request: HTTPConnection) -> bool:
        port = "" if self.port == 80 else f":{self.port}"
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if host not in (f"{LOOPBACK}{port}", f"localhost{port}"):
            return False
        # Browsers leave it out of a plain GET, but never out of a WebSocket's handshake.
        return origin == f"http://{host}" or (origin is None and request.scope["type"] == "http")

    def _is_token(self, text: str) -> bool:
        return text.isascii() and compare_digest(text, self.token)
