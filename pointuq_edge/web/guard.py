"""Who may ask, and for how much. Every request passes here before anything of it is parsed."""

import os
import secrets
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pointuq_edge.config.serving import SERVING

LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
_COOKIE_SECONDS = 400 * 24 * 3600  # the longest that Chromium keeps one
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def kept_token(store: Path | None) -> str:
    """Made once and kept beside the store, for its owner alone, so that a tablet gets back in after a restart."""
    if store is None:
        return secrets.token_urlsafe(16)
    file = store.with_name(f"{store.name}.token")
    file.parent.mkdir(parents=True, exist_ok=True)
    with open(file, "a+", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as kept:
        kept.seek(0)
        if not (token := kept.read().strip()):
            kept.write(token := secrets.token_urlsafe(16))
    return token


class Guard:
    """With a `token`, every request must bear it. Without, it must be addressed to this machine by a local name."""

    def __init__(self, app: ASGIApp, token: str | None, upload_megabytes: int) -> None:
        self._app, self._token, self._upload_bytes = app, token, upload_megabytes * 2**20

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request = Request(scope)
        send = self._with_headers(request, send)
        try:
            self._check_caller(request)
            _check_site(request)
            receive = self._limited(request, receive)
        except HTTPException as refusal:
            await JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _check_caller(self, request: Request) -> None:
        if self._token is None:
            # Another site can point its own name at 127.0.0.1, and its page is then of the same origin as ours.
            host = request.headers.get("host", "").lower()
            name = host if host.endswith("]") else host.rsplit(":", 1)[0]
            if name.strip("[]") not in LOCAL_HOSTS:
                raise HTTPException(403, "this server answers only as 127.0.0.1 or localhost. For others, use --host.")
            return
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        offered = (
            bearer if scheme.lower() == "bearer" else None,
            request.query_params.get("token"),
            request.cookies.get(_cookie_name(request)),
        )
        if not any(map(self._is_token, offered)):
            advice = "Open the whole address that the server printed, or send it as `Authorization: Bearer TOKEN`."
            raise HTTPException(401, f"this needs the server's token. {advice}", {"WWW-Authenticate": "Bearer"})

    def _is_token(self, offered: str | None) -> bool:
        return bool(offered and self._token and secrets.compare_digest(offered.encode(), self._token.encode()))

    def _limited(self, request: Request, receive: Receive) -> Receive:
        """A body that states its length is refused unread, and any other as soon as it passes the limit."""
        is_upload = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
        limit = self._upload_bytes if is_upload else SERVING.json_bytes
        size = (
            f"{limit >> 20} MB, which --max-upload raises" if is_upload else f"{limit >> 10} kB. Send files as a form"
        )
        refusal, received = HTTPException(413, f"this is over the limit of {size}."), 0
        if int(request.headers.get("content-length", 0)) > limit:
            raise refusal

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise refusal
            return message

        return counted

    def _with_headers(self, request: Request, send: Send) -> Send:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
                if self._is_token(request.query_params.get("token")):
                    cookie = f"{_cookie_name(request)}={self._token}; Max-Age={_COOKIE_SECONDS}"
                    headers.append("Set-Cookie", f"{cookie}; Path=/; HttpOnly; SameSite=Strict")
            await send(message)

        return sending


def _check_site(request: Request) -> None:
    """Browsers say whose page is asking, and other programs say nothing. Another site may only link to the page."""
    headers = request.headers
    is_link = request.method == "GET" and request.scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not is_link
    if is_foreign or ("origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")):
        raise HTTPException(403, "this request came from another site's page. Use this server's own.")


def _cookie_name(request: Request) -> str:
    """Cookies know no ports, and two servers on one robot must not replace each other's."""
    return f"pointuq-edge-{request.scope['server'][1]}"
