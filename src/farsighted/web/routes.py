"""The page's requests about queues, answers, classes and results."""

import asyncio
import io
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Response

from farsighted.labelling import Desk, Listing, Review, Wish
from farsighted.project import Answer
from farsighted.web.replies import Json, cards_json

Text = Annotated[str, Body(embed=True)]


def labelling_routes(desk: Desk) -> APIRouter:
    routes, project = APIRouter(), desk.project

    @routes.get("/project")
    def describe() -> Json:
        return Json(
            {
                "uid": project.uid,
                "name": project.path.name,
                "kind": project.kind,
                "items": project.status()["items"],
                "multilabel": project.multilabel,
                "timed": desk.can_time,
                "classes": desk.classes(),
            }
        )

    @routes.post("/classes")
    def add_class(name: Text) -> Json:
        return Json({"name": desk.add_class(name), "classes": desk.classes()})

    @routes.post("/classes/rename")
    def rename_class(old: Text, name: Text) -> Json:
        desk.rename_class(old, name)
        return Json({"classes": desk.classes()})

    @routes.post("/queue")
    def queue(wish: Wish) -> Json:
        cards, state, problem = desk.queue(wish)
        reply = {"cards": cards_json(cards), "state": state, "problem": problem}
        return Json(reply | {"classes": desk.classes()})

    @routes.post("/leave")
    def leave(sitting: Text) -> Json:
        desk.leave(sitting)
        return Json({})

    # Async, so that it needs none of the threads that slower requests may be holding.
    @routes.post("/answers")
    async def answer(answers: Annotated[list[Answer], Body(embed=True)]) -> Json:
        return Json({"refused": await asyncio.wrap_future(desk.answer(answers))})

    @routes.post("/similar")
    def similar(id: Text, sitting: Text, annotator: Text) -> Json:
        return Json(cards_json(desk.similar(id, sitting, annotator)))

    return routes


def result_routes(desk: Desk) -> APIRouter:
    routes, project = APIRouter(), desk.project
    review = Review(project)

    @routes.post("/review")
    def review_page(
        listing: Annotated[Listing, Body()],
        name: Annotated[str | None, Body()] = None,
        offset: Annotated[int, Body(ge=0)] = 0,
    ) -> Json:
        page = review.page(listing, name, offset)
        return Json(page._asdict() | {"cards": cards_json(page.cards)})

    @routes.get("/progress")
    def progress() -> Json:
        project.score_audits()
        figures = project.status()
        # Teammates have no need of this machine's paths.
        return Json(
            {key: figures[key] for key in figures.keys() - {"sources", "model", "skipped_files"}}
        )

    @routes.get("/download/{table}.csv")
    def download(table: Literal["labels", "predictions"]) -> Response:
        content = io.BytesIO()
        (project.export() if table == "labels" else project.predict()).write(content, "csv")
        headers = {"Content-Disposition": f'attachment; filename="{table}.csv"'}
        return Response(content.getvalue(), headers=headers, media_type="text/csv")

    return routes
