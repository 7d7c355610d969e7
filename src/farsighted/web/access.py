"""Who may use the page: this machine alone, or whoever has the secret in the link."""

import hmac
import ipaddress
import os
import secrets
import socket
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from farsighted.errors import InputError

_SECRET_FILE = "page-secret"
_EVERY_ADDRESS = ("0.0.0.0", "::", "")


@dataclass(frozen=True)
class Access:
    """``url`` is where people find the page, and ``secret`` is None unless it is shared."""

    url: str
    secret: str | None = None

    @classmethod
    def plan(cls, folder: Path, host: str, port: int, url: str | None = None) -> "Access":
        """The page is shared if it listens beyond loopback, or a proxy serves it at ``url``."""
        is_shared = url is not None or not _is_loopback(host)
        if url is None:
            name = socket.gethostname() if host in _EVERY_ADDRESS else host
            url = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
        elif not url.startswith(("http://", "https://")) or not _host_name(url.split("/")[2]):
            raise InputError(
                f"cannot read the URL {url!r}: write it as in https://example.org/label"
            )
        return cls(url.rstrip("/") + "/", _secret_of(folder) if is_shared else None)

    @property
    def link(self) -> str:
        return f"{self.url}?secret={self.secret}" if self.secret else self.url

    def knows_host(self, host: str) -> bool:
        """Another name for this address may be a stranger's, pointed here to read the page."""
        name = _host_name(host)
        if _is_loopback(name):
            return True
        is_ours = name == urlsplit(self.url).hostname or _address(name) is not None
        return self.secret is not None and is_ours

    def knows_origin(self, origin: str, host: str) -> bool:
        public = urlsplit(self.url)
        return origin.lower() in (
            f"http://{host}".lower(),
            f"{public.scheme}://{public.netloc}".lower(),
        )

    def is_secret(self, given: str | None) -> bool:
        return hmac.compare_digest(ascii(given), ascii(self.secret))


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"


def _secret_of(folder: Path) -> str:
    """Kept with the project, so that open pages carry on after a restart."""
    file = folder / _SECRET_FILE
    with open(file, "a+", opener=lambda path, flags: os.open(path, flags, 0o600)) as kept:
        kept.seek(0)
        if not (secret := kept.read().strip()):
            kept.write(secret := secrets.token_urlsafe(24))
    return secret
