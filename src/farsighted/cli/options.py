"""Arguments that several commands share, and opening a project with them."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from farsighted.cli.output import progress_bars

if TYPE_CHECKING:
    from farsighted.project import Project

ProjectFolder = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")]
Out = Annotated[
    Path | None,
    typer.Option("--out", "-o", metavar="PATH", help="Write here in place of standard output."),
]
Ray = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Ray cluster; 'local' starts one here."),
]
Kernel = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="linear, rbf, chi2 or intersection, among others."),
]


def text_option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


@contextmanager
def open_project(folder: Path, ray: str | None = None) -> Iterator[Project]:
    """The project, with progress bars, and on a cluster if one was asked for."""
    from farsighted.project import Project

    with ExitStack() as stack:
        cluster = None
        if ray is not None:
            from farsighted.cluster import connect

            cluster = stack.enter_context(connect(ray))
        progress = stack.enter_context(progress_bars())
        yield stack.enter_context(Project(folder, progress=progress, cluster=cluster))


def destination(out: Path | None) -> Path | BinaryIO:
    return sys.stdout.buffer if out is None else out
