"""`predict`, `export` and `similar`."""

from typing import Annotated

import typer

from farsighted.cli.options import Out, ProjectFolder, Ray, destination, open_project, text_option

Format = Annotated[
    str | None,
    text_option(
        "FORMAT",
        "csv, jsonl, parquet, folders (one a class) or imagefolder (Hugging Face). "
        "By default, as --out ends.",
        "--format",
    ),
]
Link = Annotated[bool, typer.Option("--link", help="Fill folders with links in place of copies.")]


def predict(
    folder: ProjectFolder,
    source: Annotated[
        str | None,
        typer.Argument(metavar="SOURCE", help="New items to label, without adding them."),
    ] = None,
    format: Format = None,
    out: Out = None,
    link: Link = False,
    ray: Ray = None,
) -> None:
    """Label every item with the trained classifier.

    Prints id,label,confidence. A labelled item keeps its label, with confidence 1.

    \b
    farsighted predict otters > predictions.csv
    farsighted predict otters --format folders --link --out sorted
    """
    with open_project(folder, ray) as project:
        project.check_output(out, format)
        project.predict(source).write(destination(out), format, link)


def export(
    folder: ProjectFolder, format: Format = None, out: Out = None, link: Link = False
) -> None:
    """Write the labels that people gave.

    Prints id,label,annotator,seconds,votes, once for each labelled item.

    \b
    farsighted export otters --out labels.parquet
    """
    with open_project(folder) as project:
        project.export().write(destination(out), format, link)


def similar(
    folder: ProjectFolder,
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="An id, a file or, among texts, a phrase.")
    ],
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many items.")] = 10,
    within: Annotated[
        str | None, text_option("TIME", "Search for this long at most, as in 50ms.")
    ] = None,
    learned: Annotated[
        bool, typer.Option("--learned", help="Use a metric learned from the project's labels.")
    ] = False,
    out: Out = None,
    ray: Ray = None,
) -> None:
    """List the items most like a query.

    Prints id,distance, nearest first.

    \b
    farsighted similar otters river/0412.jpg -k 20
    """
    with open_project(folder, ray) as project:
        project.similar(query, k, within=within, learned=learned).write(destination(out))
