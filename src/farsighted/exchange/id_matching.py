"""Finding the item that another tool, system or person means by an id."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from urllib.parse import unquote

from farsighted.errors import InputError

_LONGEST_ADDRESS = 8192
_UPLOAD = re.compile(r"(?:^|/)upload/\d+/[0-9a-f]{8}-([^/]+)$")
_LOCAL_FILE = re.compile(r"/data/local-files/?\?d=(.+)", re.S)
_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.I)
_ABSOLUTE = re.compile(r"/|[a-z]:/", re.I)


class IdMatcher:
    """Matches written ids to known ones: exactly if it can, and never by a guess."""

    def __init__(self, known_ids: Iterable[str]) -> None:
        self._known = set(known_ids)

    def match(self, written: str) -> str | None:
        """The known id that is meant, or None. Raises `InputError` if several fit."""
        if written in self._known:
            return written
        plain = _plain(written)
        fits = self._by_plain_form.get(plain) or self._fit_rewritten(plain)
        if len(fits) > 1:
            first, second = sorted(fits)[:2]
            raise InputError(f"{written!r} could be {first!r} or {second!r}: write the exact id")
        return next(iter(fits), None)

    def _fit_rewritten(self, plain: str) -> set[str]:
        if len(plain) > _LONGEST_ADDRESS:
            return set()
        if upload := _UPLOAD.search(plain):
            return self._by_upload_name.get(_upload_name(_unquote(upload[1])), set())
        if local_file := _LOCAL_FILE.search(plain):
            paths = [_unquote(local_file[1])]
        elif _URL.match(plain):
            address = re.sub(r"\?[^#]*", "", plain)
            paths = [address, _unquote(address)]
        elif _ABSOLUTE.match(plain):
            paths = [plain]
        else:
            return set()
        endings = {path[at.end() :] for path in paths for at in re.finditer("^|/", path)}
        return set().union(*(self._by_plain_form.get(ending, ()) for ending in endings))

    @cached_property
    def _by_plain_form(self) -> dict[str, set[str]]:
        return self._index(_plain)

    @cached_property
    def _by_upload_name(self) -> dict[str, set[str]]:
        return self._index(lambda known: _upload_name(_plain(known).rpartition("/")[2]))

    def _index(self, key: Callable[[str], str]) -> dict[str, set[str]]:
        index = defaultdict(set)
        for known in self._known:
            index[key(known)].add(known)
        return index


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().replace("\\", "/").removeprefix("./")


def _unquote(text: str) -> str:
    return _plain(unquote(text, errors="surrogateescape"))


def _upload_name(name: str) -> str:
    """What is left of a file's name once Label Studio has stored it."""
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_"))
