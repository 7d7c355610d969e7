"""One item's picture, video or text. Items are found by key, never by path."""

import os
from pathlib import Path
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse

from farsighted.errors import UnreadableError
from farsighted.labelling import LabellingServer
from farsighted.media import Media, read_text, thumbnail
from farsighted.media.files import S3_PREFIX
from farsighted.web.replies import Json

_CACHED = {"Cache-Control": "private, max-age=600"}
_LONGEST_TITLE = 400


def item_routes(server: LabellingServer) -> APIRouter:
    routes, project = APIRouter(), server.project
    # Each has its own few threads: decoding is heavy on memory, and must not starve the rest.
    decoding, converting = (CapacityLimiter(min(8, 2 + (os.cpu_count() or 1))) for _ in range(2))

    def media_of(key: str) -> Media:
        (item,) = project.items([key])
        if item.media is None:
            raise UnreadableError("its file is gone, or now holds something else")
        path = item.media.path
        if path and not path.startswith(S3_PREFIX) and not Path(path).exists():
            raise UnreadableError(
                "the file is missing: plug its drive in or, if it moved, run 'farsighted relocate'"
            )
        return item.media

    @routes.get("/picture")
    async def picture(key: str, pixels: Annotated[int, Query(ge=16, le=8192)] = 1024) -> Response:
        jpeg = await to_thread.run_sync(lambda: thumbnail(media_of(key), pixels), limiter=decoding)
        return Response(jpeg, headers=_CACHED, media_type="image/jpeg")

    @routes.get("/video")
    async def video(key: str) -> FileResponse:
        file = await to_thread.run_sync(
            lambda: server.playback.file(media_of(key)), limiter=converting
        )
        return FileResponse(file, media_type="video/mp4")

    @routes.get("/text")
    def text(key: str, characters: Annotated[int, Query(ge=1, le=50_000)] = 50_000) -> Json:
        media = media_of(key)
        if media.kind != "text":
            raise UnreadableError("not a text")
        whole = read_text(media, project.encoding)
        title, _, body = whole.partition("\n\n")
        columns = (project.schema and project.schema.columns) or {}
        if len(columns.get("texts", ())) < 2 or len(title) > _LONGEST_TITLE:
            title, body = "", whole
        omitted = max(0, len(body) - characters)
        return Json({"title": title, "text": body[:characters], "omitted": omitted})

    return routes
