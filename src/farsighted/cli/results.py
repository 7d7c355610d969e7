"""`predict`, `export`, `similar`, `save-classifier` and `classify`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from farsighted.cli.options import (
    Out,
    ProjectFolder,
    Ray,
    Where,
    destination,
    open_project,
    text_option,
    with_options,
)
from farsighted.cli.output import progress_bars, say
from farsighted.exchange import ItemReading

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
By = Annotated[str | None, text_option("UNIT", "'sequence' gives one row for each sequence.")]
Probabilities = Annotated[
    bool, typer.Option("--probabilities", help="Add a column p_CLASS for each class.")
]
_READING = ("id_column", "path_column", "text_column", "vector_column", "encoding", "decimal")


@with_options(ItemReading, *_READING)
def predict(
    folder: ProjectFolder,
    source: Annotated[
        str | None,
        typer.Argument(metavar="SOURCE", help="New items to label, without adding them."),
    ] = None,
    where: Where = None,
    by: By = None,
    probabilities: Probabilities = False,
    format: Format = None,
    out: Out = None,
    link: Link = False,
    ray: Ray = None,
    **reading: Any,
) -> None:
    """Label every item with the trained classifier.

    Prints id,label,confidence, whether a person or the model gave the label, and metadata. A
    labelled item keeps its label, with confidence 1.

    \b
    farsighted predict otters -o predictions.csv
    farsighted predict otters --by sequence --where folder=river
    farsighted predict otters --format folders --link --out sorted
    """
    with open_project(folder, ray) as project:
        project.check_output(out, format)
        table = project.predict(source, where=where, by=by, probabilities=probabilities, **reading)  # type: ignore[arg-type]
        table.write(destination(out), format, link)


def export(
    folder: ProjectFolder,
    where: Where = None,
    format: Format = None,
    out: Out = None,
    link: Link = False,
) -> None:
    """Write the labels that people gave.

    Prints id,label,annotator,seconds,votes and metadata, once for each labelled item.

    \b
    farsighted export otters --out labels.parquet
    """
    with open_project(folder) as project:
        project.export(where=where).write(destination(out), format, link)


def similar(
    folder: ProjectFolder,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="An id, a file or a phrase.")],
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many items.")] = 10,
    within: Annotated[
        str | None, text_option("TIME", "Search for this long at most, as in 50ms.")
    ] = None,
    learned: Annotated[
        bool, typer.Option("--learned", help="Use a metric learned from the project's labels.")
    ] = False,
    where: Where = None,
    out: Out = None,
    ray: Ray = None,
) -> None:
    """List the items most like a query.

    Prints id,distance, nearest first.

    \b
    farsighted similar otters river/0412.jpg -k 20
    farsighted similar otters "an otter on a rock"
    """
    with open_project(folder, ray) as project:
        found = project.similar(query, k, within=within, learned=learned, where=where)
        found.write(destination(out))


def save_classifier(
    folder: ProjectFolder,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The file to write.")],
) -> None:
    """Save the trained classifier as one file.

    It works without the project, through 'classify' or Classifier.load.

    \b
    farsighted save-classifier otters --out otters.model
    """
    with open_project(folder) as project:
        project.check_output(out, "csv")
        classifier = project.classifier()
        classifier.save(out)
    say(f"Saved a classifier of {len(classifier.classes_):,} classes to {out}.")


@with_options(ItemReading, *_READING)
def classify(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from save-classifier.")],
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A folder, a table, a .npy or one file.")
    ],
    by: By = None,
    probabilities: Probabilities = False,
    format: Format = None,
    out: Out = None,
    link: Link = False,
    **reading: Any,
) -> None:
    """Label items with a saved classifier.

    Prints what predict does.

    \b
    farsighted classify otters.model new-photos -o new.csv
    """
    from farsighted.classifier import Classifier
    from farsighted.project.results import classifying
    from farsighted.project.results.table import check_format

    check_format(out, format)
    with progress_bars() as progress:
        table = classifying.classify(
            Classifier.load(model),
            source,
            by=by,
            probabilities=probabilities,
            reading=reading,
            progress=progress,
        )
    table.write(destination(out), format, link)
