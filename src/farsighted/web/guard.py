"""The checks that every request passes before it reaches a route."""

from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from farsighted.web.access import Access
from farsighted.web.replies import problem

MOST_REQUEST_BYTES = 1 << 20

_COOKIE_SECONDS = 30 * 24 * 3600
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Checks the host, the origin, the secret, the project and the size, in that order."""

    def __init__(self, app: ASGIApp, access: Access, project_uid: str) -> None:
        self._app, self._access, self._uid = app, access, project_uid
        # Cookies ignore ports, so each project on a machine needs its own.
        self._cookie = f"farsighted-{project_uid}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        request = Request(scope)
        reply = self._stranger(request) or self._mistake(request) or self._app
        await reply(scope, receive, send_with_headers)

    def _stranger(self, request: Request) -> Response | None:
        access, headers = self._access, request.headers
        host, is_page = headers.get("host", ""), request.scope["path"] == "/"
        is_proxied = any(name in headers for name in _PROXY_HEADERS)
        is_our_origin = "origin" not in headers or access.knows_origin(headers["origin"], host)
        is_from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if not access.knows_host(host) or (is_proxied and not access.secret):
            text = "The page is not shared at this address: see --host and --url."
        elif not is_our_origin or (is_from_elsewhere and not is_page):
            text = "Other sites may not use this page."
        elif access.secret and is_page and access.is_secret(request.query_params.get("secret")):
            return self._welcome(access.secret)
        elif access.secret and not access.is_secret(request.cookies.get(self._cookie)):
            text = "Open the whole link that 'farsighted label' printed, with its secret."
        else:
            return None
        return PlainTextResponse(text, 403) if is_page else problem(403, text)

    def _welcome(self, secret: str) -> Response:
        """Move the secret from the address bar, where it would be seen, to a cookie."""
        reply, public = RedirectResponse("./", 303), urlsplit(self._access.url)
        secure = public.scheme == "https"
        reply.set_cookie(
            self._cookie, secret, _COOKIE_SECONDS, path=public.path, secure=secure, httponly=True
        )
        return reply

    def _mistake(self, request: Request) -> Response | None:
        if request.query_params.get("project", "") not in ("", self._uid):
            return problem(409, "Another project is now served at this address.")
        if "transfer-encoding" in request.headers:
            return problem(411, "A request must state its length.")
        if int(request.headers.get("content-length", 0)) > MOST_REQUEST_BYTES:
            return problem(413, f"A request may hold at most {MOST_REQUEST_BYTES >> 20} MiB.")
        return None
