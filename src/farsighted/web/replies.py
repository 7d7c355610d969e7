"""Results as the page's scripts read them."""

import json
import zlib
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from starlette.responses import JSONResponse

from farsighted.labelling import Card
from farsighted.media import handler_for
from farsighted.project import Project


class Json(JSONResponse):
    """Escaped to ASCII, which carries even the undecodable bytes of a file name."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


def problem(status: int, text: str) -> Json:
    return Json({"problem": text}, status)


def viewer_of(kind: Any) -> str:
    return "vector" if kind == "vector" else handler_for(kind).viewer


def classes_json(project: Project) -> dict[str, Any]:
    """Other replies hold only the ``version``, and the page asks for the rest when it changes."""
    details = project.class_details
    return {
        "version": zlib.crc32(ascii(details).encode()),
        "classes": [one._asdict() for one in details],
        "successors": project.class_successors,
    }


def cards_reply(project: Project, cards: Iterable[Card], **more: Any) -> Json:
    kind = project.kind
    listed = [_card_json(card, kind) for card in cards]
    return Json({"cards": listed, "classes_version": classes_json(project)["version"], **more})


def _card_json(card: Card, usual_kind: str) -> dict[str, Any]:
    """Paths stay on the server."""
    item, media = card.item, card.item.media
    shown = {name: value for name, value in card._asdict().items() if name not in ("item", "price")}
    return shown | {
        "key": item.key,
        "id": item.id,
        "viewer": viewer_of(media.kind if media else usual_kind),
        "start": media and media.start,
        "end": media and media.end,
        "cost": item.cost or 1,
        "metadata": [(name, _shortened(name, value)) for name, value in item.metadata.items()],
        "sequence": item.sequence,
    }


def _shortened(name: str, value: Any) -> Any:
    is_path = name == "folder" and PurePath(str(value)).is_absolute()
    return f"…/{PurePath(value).name}" if is_path else value
