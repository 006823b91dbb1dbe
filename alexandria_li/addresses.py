"""Servers' addresses: telling two apart, and reaching one on this machine without delay."""

import socket
from urllib.parse import SplitResult, urlsplit

_IPV4_LOOPBACK = "127.0.0.1"
_ANSWER_SECONDS = 0.25


def port_of(url: SplitResult, http_default: int | None = None) -> int:
    """The port that the URL names or implies. Plain http may have a service's own default, and https has 443."""
    return url.port or (443 if url.scheme == "https" else http_default or 80)


def origin(url: str, default_port: int | None = None) -> str | None:
    """The scheme, host and port, spelled one way. None if it is no URL, as a folder is not."""
    try:
        parts = urlsplit(url.strip())
        port = port_of(parts, default_port)
    except ValueError:
        return None
    host = "localhost" if parts.hostname in (_IPV4_LOOPBACK, "::1") else parts.hostname
    return f"{parts.scheme}://{host}:{port}" if parts.scheme and host else None


def prefer_ipv4(url: str) -> str:
    """The URL to connect to: with 127.0.0.1 for `localhost` if the server listens there, otherwise as given.

    Windows tries ::1 first and takes two seconds to give up, and Docker and Ollama listen only on 127.0.0.1.
    An https URL keeps its name, which its certificate is for.
    """
    parts = urlsplit(url)
    if parts.scheme != "http" or parts.hostname != "localhost":
        return url
    try:
        socket.create_connection((_IPV4_LOOPBACK, parts.port or 80), _ANSWER_SECONDS).close()
    except (OSError, ValueError):
        return url
    user, at, host = parts.netloc.rpartition("@")
    return parts._replace(netloc=user + at + _IPV4_LOOPBACK + host[len("localhost") :]).geturl()
