"""`label`."""

import signal
from typing import Annotated

import typer

from farsighted.cli.options import ProjectFolder, Where, text_option


def label(
    folder: ProjectFolder,
    port: Annotated[
        int | None, text_option("N", "Listen here. By default each project has its own port.")
    ] = None,
    host: Annotated[
        str,
        text_option(
            "ADDRESS", "Share on a network, as with 0.0.0.0. The link then holds a secret."
        ),
    ] = "127.0.0.1",
    url: Annotated[
        str | None,
        text_option("URL", "Share through a proxy that serves the page at this address.", "--url"),
    ] = None,
    overlap: Annotated[
        float, text_option("SHARE", "Spend this share, from 0 to 1, on second opinions.")
    ] = 0.0,
    rate: Annotated[
        float | None, text_option("MONEY", "Hourly pay, if the project's costs are in money.")
    ] = None,
    where: Where = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Serve the labelling page, and print its link.

    \b
    farsighted label otters
    farsighted label otters --host 0.0.0.0 --overlap 0.1
    """
    from farsighted.web import serve

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _stop_tidily)
    serve(
        folder,
        host=host,
        port=port,
        open_browser=browser,
        url=url,
        overlap=overlap,
        rate=rate,
        where=where or (),
    )


def _stop_tidily(number: int, frame: object) -> None:
    """A second Ctrl-C ends the process at once. Every saved answer is on disk already."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    raise KeyboardInterrupt
