"""Results as the page's scripts read them."""

import json
from collections.abc import Iterable
from typing import Any

from starlette.responses import JSONResponse

from farsighted.labelling import Card


class Json(JSONResponse):
    """Escaped to ASCII, which carries even the undecodable bytes of a file name."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


def problem(status: int, text: str) -> Json:
    return Json({"problem": text}, status)


def cards_json(cards: Iterable[Card]) -> list[dict[str, Any]]:
    """Paths stay on the server."""
    return [
        {
            "id": item.id,
            "kind": item.media.kind if item.media else "vector",
            "start": item.media and item.media.start,
            "end": item.media and item.media.end,
            "cost": item.cost or 1,
            "labels": item.labels,
            "disputed": item.disputed,
            "suggestion": suggestion,
            "confidence": confidence,
            "audit": audit,
            "reason": reason,
            "note": note,
        }
        for item, suggestion, confidence, audit, _, reason, note in cards
    ]
