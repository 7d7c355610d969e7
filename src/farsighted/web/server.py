"""Listening for the page's requests."""

import asyncio
import logging
import os
import socket
import sys
import threading
import webbrowser
import zlib
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import uvicorn

from farsighted.errors import InputError
from farsighted.labelling import LabellingServer, Settings
from farsighted.project import Project
from farsighted.web.access import Access
from farsighted.web.app import make_app

_USUAL_PORTS = range(8400, 8800)
_SECONDS_TO_FINISH_REQUESTS = 3


def serve(
    project: Project | str | Path,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    open_browser: bool = True,
    url: str | None = None,
    overlap: float = 0.0,
    rate: float | None = None,
    where: str | Sequence[str] = (),
) -> None:
    """Print the page's link and serve it until interrupted.

    The options are those of ``farsighted label``.
    """
    if not isinstance(project, Project):
        project = Project(project)
    settings = Settings(overlap, rate, (where,) if isinstance(where, str) else tuple(where))
    with suppress(KeyboardInterrupt), WebServer(project, host, port, url, settings) as server:
        print(server.access.link, flush=True)
        print("Open the link to label, and press Ctrl-C to stop.", file=sys.stderr)
        if server.access.secret:
            print("Anyone with the link can see and label the items.", file=sys.stderr)
        if open_browser:  # Some browsers are not left running in the background.
            threading.Thread(target=webbrowser.open, args=[server.access.link], daemon=True).start()
        server.labelling.warm_up()
        server.wait()


class WebServer(ExitStack):
    """Serves on a thread of its own, which suits a notebook too, until the block is left."""

    def __init__(
        self,
        project: Project,
        host: str = "127.0.0.1",
        port: int | None = None,
        url: str | None = None,
        settings: Settings | None = None,
    ) -> None:
        super().__init__()
        with ExitStack() as opened:
            self.labelling = opened.enter_context(closing(LabellingServer(project, settings)))
            listener = opened.enter_context(_listen(host, port, project.uid))
            self.port: int = listener.getsockname()[1]
            self.access = Access.plan(project.path, host, self.port, url)
            config = uvicorn.Config(
                make_app(self.labelling, self.access),
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=_SECONDS_TO_FINISH_REQUESTS,
            )
            self._uvicorn = uvicorn.Server(config)
            # Not the thread's own `join`, which Ctrl-C can leave believing that it has ended.
            self._ended = threading.Event()
            threading.Thread(target=self._run, args=[listener], daemon=True).start()
            opened.callback(self._stop)
            self.push(opened.pop_all())

    def wait(self) -> None:
        while not self._ended.wait(0.5):  # On Windows, Ctrl-C cannot interrupt an endless wait.
            pass

    def _run(self, listener: socket.socket) -> None:
        try:
            self._uvicorn.run([listener])
        finally:
            self._ended.set()

    def _stop(self) -> None:
        # Requests that outlast the wait are cancelled, which is no fault worth a traceback.
        logging.getLogger("uvicorn.error").addFilter(_is_no_cancellation)
        self._uvicorn.should_exit = True
        # A thread that is still converting a video or predicting cannot be cancelled.
        self._ended.wait(2 * _SECONDS_TO_FINISH_REQUESTS)


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    error = record.exc_info and record.exc_info[1]
    return not isinstance(error, asyncio.CancelledError) and "graceful" not in str(record.msg)


def _listen(host: str, port: int | None, project_uid: str) -> socket.socket:
    """A project keeps its usual port, so that open pages find it again after a restart."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        usual = _USUAL_PORTS[zlib.crc32(project_uid.encode()) % len(_USUAL_PORTS)]
        with suppress(InputError):
            return _listen(host, usual, project_uid)
    try:
        listener = socket.create_server((host, port or 0), family=family)
    except (OSError, OverflowError) as error:
        errno = getattr(error, "errno", None) or 0
        reason = os.strerror(errno) if errno > 0 else error
        raise InputError(
            f"cannot listen on {host} port {port or 0} ({reason}): choose another --host or --port"
        ) from error
    # Connections inherit this. Without it, each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
