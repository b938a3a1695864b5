"""The requests that a user asked for: checked, and described without their secrets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_address

from yarl import URL

from underload.errors import UnderloadError
from underload.load.flow import Flow, Route
from underload.record.service import Load

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_SET_BY_THE_GENERATOR = ("x-request-id", "content-length", "transfer-encoding")


@dataclass(frozen=True)
class Target:
    """No message here repeats a URL, a header or a body, since any of them may hold a secret."""

    urls: Sequence[str]
    duration: float
    timeout: float
    clients: int = 0
    rate: float = 0
    method: str = "GET"
    headers: Sequence[str] = ()  # each as "Name: value"
    body: bytes | None = None
    abort_after: float = 0
    keepalive: bool = True
    allow_remote: bool = False

    def flows(self) -> list[Flow]:
        if not (self.clients > 0 or self.rate > 0):
            raise UnderloadError("The number of clients, or the rate, must be above 0.")
        if self.abort_after >= self.timeout > 0:
            raise UnderloadError("--abort-after must be shorter than --timeout.")
        return [
            Flow(
                self._route(url),
                self.duration,
                self.timeout,
                clients=self.clients,
                rate=self.rate,
                abort_after=self.abort_after,
                keepalive=self.keepalive,
                backoff=0.001,  # or a client of a dead server would spin
            )
            for url in self.urls
        ]

    def described(self) -> Load:
        return Load(
            method=self.method.upper(),
            urls=[f"{_parsed(url).origin()}{_public_path(url)}" for url in self.urls],
            header_names=sorted(self._headers()),
            body_bytes=len(self.body or b""),
            clients=self.clients,
            rate=self.rate,
            duration=self.duration,
            timeout=self.timeout,
            abort_after=self.abort_after,
            keepalive=self.keepalive,
        )

    def _route(self, url: str) -> Route:
        parsed, headers, body = _parsed(url), self._headers(), self.body
        if not (self.allow_remote or _is_loopback(parsed.host or "")):
            raise UnderloadError(
                "That host is not this machine's loopback, so nothing was sent. "
                "If the service is yours to put under load, add --allow-remote."
            )
        if not _TOKEN.fullmatch(self.method):
            raise UnderloadError("The method must be one word, such as POST.")
        user, password = parsed.user or "", parsed.password or ""
        if ":" in user or not (user + password).isascii():
            raise UnderloadError("Send that user and password in an Authorization header.")
        if "authorization" in headers and (parsed.user, parsed.password) != (None, None):
            raise UnderloadError("Give a user in the URL or an Authorization header, not both.")
        method = self.method.upper()
        return Route(
            name=f"{method} {_public_path(url)}",
            path=url.replace("{", "{{").replace("}", "}}").replace("{{n}}", "{n}"),
            check=lambda *_: True,
            method=method,
            body=None if body is None else lambda n: body.replace(b"{n}", b"%d" % n),
            raw=True,
            headers=headers,
        )

    def _headers(self) -> dict[str, str]:
        found = {}
        for number, header in enumerate(self.headers, 1):
            name, colon, value = header.partition(":")
            if not (colon and _TOKEN.fullmatch(name)) or _CONTROL.search(value):
                raise UnderloadError(f"Header {number} is not 'Name: value' on one line.")
            if name.lower() in _SET_BY_THE_GENERATOR:
                raise UnderloadError(f"The load generator sets {name} itself.")
            if name.lower() in found:
                raise UnderloadError(f"Header {number} repeats an earlier one's name.")
            found[name.lower()] = value.strip()
        return found


def _parsed(url: str) -> URL:
    """By aiohttp's own parser, so that the host that is checked is the host that is called."""
    try:
        first, second = (URL(url.replace("{n}", n)) for n in "12")
        if first.scheme in ("http", "https") and first.origin() == second.origin():
            return first
    except ValueError:
        pass
    raise UnderloadError(
        "A URL must look like http://127.0.0.1:8000/path, with {n} only after the host and port."
    )


def _is_loopback(host: str) -> bool:
    """By its spelling alone: looking a name up would already be traffic."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _public_path(url: str) -> str:
    parsed = URL(url)
    names = [part.partition("=")[0] for part in parsed.raw_query_string.split("&") if "=" in part]
    # A bare token with base64's padding would pass for a name.
    names = [name for name in names if parsed.query.get(name, "").strip("=")]
    query = "&".join(f"{name}=…" for name in names) or ("…" if parsed.raw_query_string else "")
    return parsed.raw_path.replace("%7Bn%7D", "{n}") + (f"?{query}" if query else "")
