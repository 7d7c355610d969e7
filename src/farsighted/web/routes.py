"""The page's requests about the project, its classes and goal, queues, answers and lists."""

import asyncio
import io
import time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Response

from farsighted.errors import InputError
from farsighted.labelling import Browser, LabellingServer, ListName, PageAnswer, QueueRequest
from farsighted.labelling.cards import class_encoder, class_name
from farsighted.project.labels.classes import canonical
from farsighted.web.replies import Json, cards_reply, classes_json, viewer_of

Text = Annotated[str, Body(embed=True)]
Texts = Annotated[list[str], Body(embed=True)]
Key = Annotated[int, Body(embed=True)]
Share = Annotated[float | None, Body()]

# Teammates have no need of this machine's paths.
_PRIVATE_FIGURES = {"sources", "model", "views", "skipped_files"}


def project_routes(server: LabellingServer) -> APIRouter:
    routes, project = APIRouter(), server.project
    latest: dict[str, Any] = {"until": 0.0}

    def figures() -> dict[str, Any]:
        """Every page asks every few seconds, so a large project spends a tenth of its time here."""
        if (began := time.monotonic()) >= latest["until"]:
            status = project.status()
            goal = status["goal"] and {k: v for k, v in status["goal"].items() if k != "curve"}
            now = {"items": status["items"], "pending": status["pending"], "goal": goal}
            latest.update(figures=now, until=began + 10 * (time.monotonic() - began))
        return latest["figures"]

    def name_of(key: int) -> str:
        """Unlike an answer, a change to a class must not reach the one that took it over."""
        if key in project.class_successors:
            raise InputError("that class has been merged or deleted")
        return str(class_name(project, key))

    def changed_classes(**more: Any) -> Json:
        server.prefetcher.note_evidence()
        latest["until"] = 0.0
        return Json(classes_json(project) | more)

    @routes.get("/project")
    def describe() -> Json:
        return Json(
            {
                "uid": project.uid,
                "name": project.path.name,
                "viewer": viewer_of(project.kind),
                "multilabel": project.multilabel,
                "timed": server.can_time,
                "where": server.settings.where,
                "classes_version": classes_json(project)["version"],
                **figures(),
            }
        )

    # Apart from the rest, since it may have to fetch a model, or fail to.
    @routes.get("/searchable")
    def searchable() -> Json:
        return Json(project.can_search_by_words)

    @routes.get("/classes")
    def classes() -> Json:
        return Json(classes_json(project))

    @routes.post("/classes")
    def add_classes(names: Texts) -> Json:
        project.add_classes(names := [canonical(name.strip()) for name in names])
        return changed_classes(keys=class_encoder(project)(tuple(names)) or ())

    @routes.post("/classes/rename")
    def rename_class(key: Key, name: Text) -> Json:
        project.rename_class(name_of(key), name.strip())
        return changed_classes()

    @routes.post("/classes/describe")
    def describe_class(key: Key, description: Text) -> Json:
        project.describe_class(name_of(key), description)
        return changed_classes()

    @routes.post("/classes/merge")
    def merge_classes(key: Key, into: Key) -> Json:
        project.merge_classes(name_of(key), name_of(into))
        return changed_classes()

    @routes.post("/classes/delete")
    def delete_class(key: Key) -> Json:
        project.delete_class(name_of(key))
        return changed_classes()

    @routes.post("/goal")
    def set_goal(
        accuracy: Share = None,
        find: Annotated[str | None, Body()] = None,
        recall: Share = None,
        description: Annotated[str | None, Body()] = None,
    ) -> Json:
        project.set_goal(accuracy=accuracy, find=find, recall=recall)
        if find and description is not None:
            project.describe_class(find, description)
        return changed_classes()

    @routes.get("/progress")
    def progress(train: bool = True) -> Json:
        if train:
            project.score_audits()
        status = project.status()
        return Json({name: status[name] for name in status.keys() - _PRIVATE_FIGURES})

    @routes.get("/download/{table}.csv")
    def download(table: Literal["labels", "predictions"]) -> Response:
        content = io.BytesIO()
        (project.export() if table == "labels" else project.predict()).write(content, "csv")
        headers = {"Content-Disposition": f'attachment; filename="{table}.csv"'}
        return Response(content.getbuffer(), headers=headers, media_type="text/csv")

    return routes


def labelling_routes(server: LabellingServer, browser: Browser) -> APIRouter:
    routes, project = APIRouter(), server.project

    @routes.post("/queue")
    def queue(request: QueueRequest) -> Json:
        cards, state, shortage, moved = server.queue(request)
        why = shortage and shortage._asdict()
        return cards_reply(project, cards, state=state, shortage=why, in_other_tabs=moved)

    @routes.post("/leave")
    def leave(session: Text) -> Json:
        server.leave(session)
        return Json({})

    # Async, so that it needs none of the threads that slower requests may be holding.
    @routes.post("/answers")
    async def answer(answers: Annotated[list[PageAnswer], Body(embed=True)]) -> Json:
        refusals = await asyncio.wrap_future(server.answer(answers))
        return Json({"refused": {token: why._asdict() for token, why in refusals.items()}})

    @routes.post("/review")
    def review(
        name: Annotated[ListName, Body()],
        annotator: Text,
        of_class: Annotated[int | None, Body()] = None,
        offset: Annotated[int, Body(ge=0)] = 0,
    ) -> Json:
        cards, total, next = browser.review(name, annotator, of_class, offset)
        return cards_reply(project, cards, total=total, next=next)

    @routes.post("/similar")
    def similar(key: Text, annotator: Text) -> Json:
        return cards_reply(project, browser.similar(key, annotator))

    @routes.post("/search")
    def search(phrase: Text, annotator: Text) -> Json:
        return cards_reply(project, browser.search(phrase, annotator))

    @routes.post("/sequence")
    def sequence(key: Text, annotator: Text) -> Json:
        return cards_reply(project, browser.sequence(key, annotator))

    @routes.post("/cards")
    def cards(keys: Texts, annotator: Text) -> Json:
        return cards_reply(project, browser.cards(keys, annotator))

    @routes.post("/history")
    def history(key: Text, annotator: Text) -> Json:
        shown = ("annotator", "action", "labels", "made_at")
        answers = browser.history(key, annotator)
        return Json([{name: getattr(answer, name) for name in shown} for answer in answers])

    return routes
