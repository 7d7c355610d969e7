"""One item's picture, video, text and history. Items are found by id, never by path."""

import json
import os
from dataclasses import asdict
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse

from farsighted.errors import InputError, UnreadableError
from farsighted.labelling import Desk
from farsighted.media import Media, read_text, thumbnail
from farsighted.web.replies import Json

_CACHED = {"Cache-Control": "private, max-age=600"}


def item_routes(desk: Desk) -> APIRouter:
    routes = APIRouter()
    # Each has its own few threads: decoding is heavy on memory, and must not starve the rest.
    decoding, converting = (CapacityLimiter(min(8, 2 + (os.cpu_count() or 1))) for _ in range(2))

    def media_of(id: str) -> Media:
        return desk.media(_read_id(id))

    @routes.get("/picture")
    async def picture(id: str, pixels: Annotated[int, Query(ge=16, le=8192)] = 1024) -> Response:
        jpeg = await to_thread.run_sync(lambda: thumbnail(media_of(id), pixels), limiter=decoding)
        return Response(jpeg, headers=_CACHED, media_type="image/jpeg")

    @routes.get("/video")
    async def video(id: str) -> FileResponse:
        file = await to_thread.run_sync(
            lambda: desk.playback.file(media_of(id)), limiter=converting
        )
        return FileResponse(file, media_type="video/mp4")

    @routes.get("/text")
    def text(id: str, characters: Annotated[int, Query(ge=1, le=50_000)] = 50_000) -> Json:
        media = media_of(id)
        if media.kind != "text":
            raise UnreadableError("not a text")
        whole = read_text(media)
        return Json({"text": whole[:characters], "omitted": max(0, len(whole) - characters)})

    @routes.get("/history")
    def history(id: str) -> Json:
        return Json([asdict(answer) for answer in desk.project.history(_read_id(id))])

    return routes


def _read_id(written: str) -> str:
    """In an address an id is a JSON string, since a URL cannot hold undecodable bytes."""
    try:
        if written.startswith('"'):
            return json.loads(written)
    except ValueError:
        pass
    raise InputError("write the id as a JSON string, in double quotes")
