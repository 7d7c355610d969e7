"""Arguments that several commands share, and opening a project with them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from farsighted.cli.output import progress_bars

if TYPE_CHECKING:
    from farsighted.project import Project

Command = Callable[..., None]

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
Where = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CONDITION",
        help="Only items whose metadata fits, as in site=river. May be repeated.",
    ),
]


def text_option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def with_options(options: type, *only: str) -> Callable[[Command], Command]:
    """Give a command an option for each field of a dataclass, or for ``only`` some.

    Those that the user gives arrive in the command's ``**`` parameter.
    """
    added = {}
    for each in fields(options):
        if each.name in only or not only:
            facts, flag = each.metadata, "--" + each.name.replace("_", "-")
            kind = list[str] | None if facts["many"] else str | None
            added[each.name] = Annotated[kind, text_option(facts["metavar"], facts["help"], flag)]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            command(**{name: value for name, value in given.items() if value or name not in added})

        own = signature(command, eval_str=True).parameters.values()
        parameters = [each for each in own if each.kind != Parameter.VAR_KEYWORD] + [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in added.items()
        ]
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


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
