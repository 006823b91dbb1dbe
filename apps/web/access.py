"""Who may use the app, which folders they may name, and what their browser may load."""

import base64
import ipaddress
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import URL, Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from alexandria_li import AlexandriaSettings, UsageError

PASSWORD_VARIABLE = "ALEXANDRIA_WEB_PASSWORD"

_SHORTEST_PASSWORD = 8
_PUBLIC_PATH = "/manifest.json"  # Browsers fetch it without the login.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; font-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        # Gradio starts from inline scripts and compiles its templates. It needs no `onerror=` and the like.
        "script-src 'self' 'unsafe-inline' 'unsafe-eval'; script-src-attr 'none'; "
        "object-src 'none'; frame-src 'none'; form-action 'none'; base-uri 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    password: str | None = field(default=None, repr=False)
    roots: tuple[Path, ...] = ()
    max_upload_mb: int = 200

    def __post_init__(self) -> None:
        if self.password is None and not is_loopback(self.host):
            raise UsageError(f"Other machines can reach {self.host}, so it needs a login. Set {PASSWORD_VARIABLE}.")
        if self.password is not None and len(self.password) < _SHORTEST_PASSWORD:
            raise UsageError(f"{PASSWORD_VARIABLE} is too short. Use {_SHORTEST_PASSWORD} characters or more.")
        for root in self.roots:
            if not root.is_dir():
                raise UsageError(f"{root} is not a folder. Give --root a folder that holds books.")

    @property
    def allows_paths(self) -> bool:
        return self.password is None or bool(self.roots)

    def checked_path(self, given: str) -> Path:
        """The owner, alone on loopback, may name any path. Those who log in keep to the roots."""
        path = Path(os.path.realpath(os.path.expanduser(given.replace("\0", ""))))  # noqa: PTH111 (pathlib raises on "~name")
        is_free = self.password is None and not self.roots
        if is_free or any(path.is_relative_to(root.resolve()) for root in self.roots):
            return path
        raise UsageError(f"{given} is outside the folders that this server may read. Its owner names them with --root.")


class Guard:
    """ASGI middleware before every route, Gradio's own included."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._password = app, access.password

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if _is_from_another_site(headers, scope.get("method"), scope["path"]):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if self._password is None:
            # A site can point its own name at 127.0.0.1, but its requests still carry that name.
            # Without `server`, a malformed name is no name, where Starlette would put our own address.
            if not is_loopback(URL(scope={**scope, "server": None}).hostname or ""):
                return PlainTextResponse(f"Open the app as localhost, or set {PASSWORD_VARIABLE}.", 403)
        elif scope["path"] != _PUBLIC_PATH and not secrets.compare_digest(
            credentials(headers.get("authorization"))[1].encode(), self._password.encode(errors="replace")
        ):
            challenge = {"WWW-Authenticate": 'Basic realm="Alexandria", charset="UTF-8"'}
            return PlainTextResponse("Log in with your name and this library's password.", 401, challenge)
        return None


def configured_password() -> str | None:
    """From the environment or `.env`, and never an argument, which other users of the machine could see."""
    password = AlexandriaSettings().alexandria_web_password
    return password.get_secret_value() if password else None


def credentials(authorization: str | None) -> tuple[str, str]:
    """The name and the password in a Basic header. Both are empty if there is none."""
    scheme, encoded = get_authorization_scheme_param(authorization)
    try:  # FastAPI's `HTTPBasic` would refuse every name and password that is not ASCII.
        name, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return "", ""
    return (name, password) if scheme.lower() == "basic" else ("", "")


def person_of(headers: Mapping[str, str]) -> str:
    """The login name, which is empty for the owner of a server with no password."""
    return credentials(headers.get("authorization"))[0].strip().casefold()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _is_from_another_site(headers: Headers, method: str | None, path: str) -> bool:
    """Another site may link to the front page, and do nothing else."""
    if site := headers.get("sec-fetch-site"):
        is_link = (method, path, headers.get("sec-fetch-dest")) == ("GET", "/", "document")
        return site not in ("same-origin", "none") and not is_link
    origin = headers.get("origin")  # All that browsers tell a plain-HTTP address other than loopback.
    return origin is not None and origin.partition("://")[2] != headers.get("host")
