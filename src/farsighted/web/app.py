"""The application: the routes and the page's files, behind the guard."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from farsighted.errors import FarsightedError, InputError, ProjectError
from farsighted.labelling import Browser, LabellingServer
from farsighted.web.access import Access
from farsighted.web.guard import Guard
from farsighted.web.item_routes import item_routes
from farsighted.web.replies import Json, problem
from farsighted.web.routes import labelling_routes, project_routes

_STATIC = Path(__file__).parent / "static"


def make_app(server: LabellingServer, access: Access) -> ASGIApp:
    # The Windows registry may call scripts plain text, which browsers then refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None)
    browser = Browser(server.project, server.settings.where)
    app.include_router(project_routes(server), prefix="/api")
    app.include_router(labelling_routes(server, browser), prefix="/api")
    app.include_router(item_routes(server), prefix="/api/item")
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/")
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.exception_handler(FarsightedError)
    @app.exception_handler(OSError)
    async def expected(request: Request, error: Exception) -> Json:
        text = getattr(error, "strerror", None) or str(error)
        if isinstance(error, ProjectError):  # The store is busy or full: the page tries again.
            return problem(503, text)
        return problem(400 if isinstance(error, InputError) else 500, text)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Json:
        first = error.errors()[0]
        return problem(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")

    return Guard(app, access, server.project.uid)
