"""The `farsighted` command: it parses, calls `Project`, and shows."""

import atexit
import gc
import logging
import os
import sys

import typer

from farsighted.cli import add, batches, demo, label, labels, results, simulate, status
from farsighted.cli.output import Messages, say, spell_out_unprintable
from farsighted.errors import FarsightedError

app = typer.Typer(
    help="""Label a collection with the least work: name the classes, set a goal, and label until
    told to stop. 'farsighted COMMAND --help' says more.

    \b
    farsighted add otters /media/camera-trap
    farsighted classes otters otter mink empty
    farsighted goal otters --accuracy 95%
    farsighted label otters
    farsighted predict otters -o predictions.csv
    """,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Plain help starts in half the time.
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
app.command(cls=add.AddCommand)(add.add)
app.command()(labels.classes)
app.command()(batches.goal)
app.command()(batches.select)
app.command()(label.label)
app.command("import")(labels.import_labels)
app.command()(results.predict)
app.command()(results.export)
app.command()(results.similar)
app.command()(status.status)
app.command()(labels.mistakes)
app.command()(results.save_classifier)
app.command()(results.classify)
app.command()(simulate.simulate)
app.command()(batches.release)
app.command()(add.relocate)
app.command()(add.remove)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"farsighted {version('farsighted')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    logger = logging.getLogger("farsighted")
    logger.handlers = [Messages()]
    logger.setLevel(logging.INFO)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. An expected failure is one line, and exit status 1."""
    if arguments is None:  # Importing Numba makes so many objects that collecting them is slow.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
    spell_out_unprintable()
    try:
        app(arguments, prog_name="farsighted")
    except FarsightedError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        place = (
            f" ({os.fsdecode(error.filename)})" if isinstance(error.filename, str | bytes) else ""
        )
        say(f"Error: {error.strerror or error}{place}")
        sys.exit(1)
