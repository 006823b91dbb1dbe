"""Who may use the app, which folders they may name, and what their browser may load."""

import base64
import ipaddress
import os
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import URL, Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from alexandria_li import AlexandriaSettings, UsageError, book_files

PASSWORD_VARIABLE, GUESTS_VARIABLE = "ALEXANDRIA_WEB_PASSWORD", "ALEXANDRIA_WEB_GUESTS"
OWNER = ""  # The name of the owner's desk.

_SHORTEST_PASSWORD = 8
_MOST_GUESSES, _SECONDS_A_GUESS_COUNTS = 10, 300
_MOST_MEGABYTES, _UPLOAD_PATH = 4, "/gradio_api/upload"  # Gradio holds an upload to its own limit.
_ROOTS = "the folders that this server may read. Its owner names them with --root."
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
    guests: Mapping[str, str] = field(default_factory=dict, repr=False)  # Passwords, by name in lower case.

    @classmethod
    def configured(cls, host: str, roots: tuple[Path, ...], max_upload_mb: int) -> Self:
        """With the passwords of the environment or `.env`. Other users of the machine could see an argument."""
        settings = AlexandriaSettings()
        password, guests = settings.alexandria_web_password, settings.alexandria_web_guests
        logins = _read_guests(guests.get_secret_value()) if guests else {}
        return cls(host, password.get_secret_value() if password else None, roots, max_upload_mb, logins)

    def __post_init__(self) -> None:
        if self.password is None and not is_loopback(self.host):
            raise UsageError(f"Other machines can reach {self.host}, so it needs a login. Set {PASSWORD_VARIABLE}.")
        if self.password is not None and len(self.password) < _SHORTEST_PASSWORD:
            raise UsageError(f"{PASSWORD_VARIABLE} is too short. Use {_SHORTEST_PASSWORD} characters or more.")
        if self.guests and self.password is None:
            raise UsageError(f"With {GUESTS_VARIABLE}, you need a login too. Set {PASSWORD_VARIABLE}.")
        passwords = [self.password, *self.guests.values()]
        for name, password in self.guests.items():
            if len(password) < _SHORTEST_PASSWORD or passwords.count(password) > 1:
                raise UsageError(
                    f"{name}'s password in {GUESTS_VARIABLE} is short or is another's too. "
                    f"Give each their own, of {_SHORTEST_PASSWORD} characters or more."
                )
        for root in self.roots:
            if not root.is_dir():
                raise UsageError(f"{root} is not a folder. Give --root a folder that holds books.")

    @property
    def allows_paths(self) -> bool:
        return self.password is None or bool(self.roots)

    def person_of(self, headers: Mapping[str, str]) -> str | None:
        """Whose request it is: a guest's, the `OWNER`'s under any other name, or nobody's if its password is wrong."""
        if self.password is None:
            return OWNER
        name, given = credentials(headers.get("authorization"))
        passwords = {OWNER: self.password, **self.guests}
        people = passwords if name is None else [name if name in self.guests else OWNER]
        is_theirs = partial(secrets.compare_digest, given.encode())
        return next((each for each in people if is_theirs(passwords[each].encode(errors="replace"))), None)

    def checked_path(self, given: str) -> Path:
        """The owner, alone on loopback, may name any path. Those who log in keep to the roots."""
        path = Path(os.path.realpath(os.path.expanduser(given.replace("\0", ""))))  # noqa: PTH111 (pathlib raises on "~name")
        if self._may_read(path):
            return path
        raise UsageError(f"{given} is outside {_ROOTS}")

    def check_links(self, folder: Path) -> None:
        """Refuse a folder from which an ingest would follow a link out of the roots."""
        for file in (each for each in (book_files(folder) if self.roots else ()) if not self._may_read(each)):
            inside = (each for each in (*reversed(file.parents), file) if each.is_relative_to(folder))
            link = next((each for each in inside if not self._may_read(each)), f"A link in {folder}")
            raise UsageError(f"Nothing was added. {link} leads outside {_ROOTS}")

    def _may_read(self, path: Path) -> bool:
        is_free, real = self.password is None and not self.roots, Path(os.path.realpath(path))
        return is_free or any(real.is_relative_to(root.resolve()) for root in self.roots)


class _Guesses:
    """The wrong logins of the last few minutes. A browser repeats an old one with each request, which counts once."""

    def __init__(self) -> None:
        self._times: dict[tuple[str, int], float] = {}  # By the client's address and the login's hash.

    def add(self, client: str, authorization: str) -> None:
        self._times.setdefault((client, hash(authorization)), time.monotonic())

    def are_used_up(self, client: str) -> bool:
        oldest = time.monotonic() - _SECONDS_A_GUESS_COUNTS
        self._times = {key: when for key, when in self._times.items() if when > oldest}
        return sum(address == client for address, _ in self._times) >= _MOST_GUESSES


class Guard:
    """ASGI middleware before every route, Gradio's own included. It says in `request.user` whose request it is."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access, self._guesses = app, access, _Guesses()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(scope) or _size_refusal(scope)
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        scope["user"] = self._access.person_of(headers)
        if _is_from_another_site(headers, scope.get("method"), scope["path"]):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if self._access.password is None:
            # A site can point its own name at 127.0.0.1, but its requests still carry that name.
            # Without `server`, a malformed name is no name, where Starlette would put our own address.
            if not is_loopback(URL(scope={**scope, "server": None}).hostname or ""):
                return PlainTextResponse(f"Open the app as localhost, or set {PASSWORD_VARIABLE}.", 403)
        elif scope["path"] != _PUBLIC_PATH:
            return self._login_refusal(headers, (scope.get("client") or [""])[0], scope["user"])
        return None

    def _login_refusal(self, headers: Headers, client: str, person: str | None) -> Response | None:
        if self._guesses.are_used_up(client):  # The right password too, or guessing could go on.
            wait = f"Too many wrong passwords. Wait {_SECONDS_A_GUESS_COUNTS // 60} minutes."
            return PlainTextResponse(wait, 429, {"Retry-After": str(_SECONDS_A_GUESS_COUNTS)})
        if person is not None:
            return None
        if authorization := headers.get("authorization"):
            self._guesses.add(client, authorization)
        challenge = {"WWW-Authenticate": 'Basic realm="Alexandria", charset="UTF-8"'}
        return PlainTextResponse(
            "Log in with your password for this library. A program gives it as its API key.", 401, challenge
        )


def _size_refusal(scope: Scope) -> Response | None:
    headers = Headers(scope=scope)
    if scope["path"] == _UPLOAD_PATH:
        return None
    if "transfer-encoding" in headers:
        return PlainTextResponse("Send the request with a Content-Length.", 411)
    if int(headers.get("content-length", 0)) > _MOST_MEGABYTES * 10**6:
        return PlainTextResponse(f"A request may have up to {_MOST_MEGABYTES} MB. Send less.", 413)
    return None


def _read_guests(text: str) -> dict[str, str]:
    pairs = [each.partition(":") for each in text.split(",") if each.strip()]
    guests = {name.strip().casefold(): password.strip() for name, _, password in pairs}
    if OWNER in guests or len(guests) < len(pairs) or not all(colon for _, colon, _ in pairs):
        raise UsageError(f"{GUESTS_VARIABLE} cannot be read. Write name:password,name:password, with each name once.")
    return guests


def credentials(authorization: str | None) -> tuple[str | None, str]:
    """The name and the password. A bearer token is a password that has no name."""
    scheme, encoded = get_authorization_scheme_param(authorization)
    if scheme.lower() == "bearer":
        return None, encoded.encode("latin-1", "replace").decode(errors="replace")
    try:  # FastAPI's `HTTPBasic` would refuse every name and password that is not ASCII.
        name, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return "", ""
    return (name.strip().casefold(), password) if scheme.lower() == "basic" else ("", "")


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
