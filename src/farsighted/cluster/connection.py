"""Starting or joining a Ray cluster."""

import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from urllib.parse import urlsplit

from farsighted.cluster.interface import Cluster
from farsighted.cluster.local import ThisMachine
from farsighted.errors import InputError, MissingExtraError

_DEFAULT_PORT = 6379
_ANSWER_SECONDS = 3
# An HTTP/2 greeting and empty settings. A gRPC server such as Ray's head answers with its own.
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def connect(address: str | None) -> Iterator[Cluster]:
    """A cluster to pass as ``cluster=``, for the length of a ``with`` block.

    Parameters
    ----------
    address : str or None
        ``"local"`` starts Ray here, on loopback, and stops it afterwards. ``"host:port"`` joins
        the cluster with that head, from one of its machines. None stays in this process.
    """
    if address is None:
        yield ThisMachine()
        return
    if not find_spec("ray"):
        raise MissingExtraError("running on Ray", "ray")
    head = None if address == "local" else _answering_head(address)
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    from farsighted.cluster.on_ray import RayCluster

    if ray.is_initialized():
        raise InputError("this process is already on Ray: reuse that cluster, or shut it down")
    try:
        try:
            if head is None:
                _start()
            else:
                _join(head)
        except Exception as error:  # Ray has no one type for a failure to connect.
            reason = " ".join(str(error).split())[:300]
            raise InputError(
                f"cannot use Ray at {address} ({reason}): run on one of the cluster's machines, "
                "with its versions of Ray and Python"
            ) from error
        cluster = RayCluster()
        if head is not None:
            cluster.check_installed()
        yield cluster
    finally:
        ray.shutdown()
        _reread_token()


@contextmanager
def on_loopback() -> Iterator[None]:
    """Make any Ray node started meanwhile listen on loopback, and contact no other host."""
    from unittest.mock import patch

    from ray._private import node, ray_constants

    settings = {"RAY_USAGE_STATS_ENABLED": "0", ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}
    with (
        patch.dict(os.environ, settings),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Even with reporting and the dashboard off, this server asks cloud metadata addresses
        # where it is. Ray has no setting for that, and nothing here needs the server.
        patch.object(node.Node, "start_api_server"),
    ):
        yield


def _start() -> None:
    from unittest.mock import patch

    import ray

    # Ray runs whatever it is sent, so a token keeps out this machine's other users.
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    with on_loopback(), patch.dict(os.environ, token):
        _reread_token()
        ray.init("local", include_dashboard=False, **_QUIET)


def _join(head: str) -> None:
    import ray

    # Otherwise Ray swaps a loopback address for this machine's outward one.
    with on_loopback() if head.startswith(("127.", "[::1]")) else nullcontext():
        ray.init(head, **_QUIET)


def _reread_token() -> None:
    from ray._raylet import AuthenticationTokenLoader, Config

    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


def _answering_head(address: str) -> str:
    """The head's numeric address. Ray itself would retry a silent one for many minutes."""
    remedy = "give the head's host:port, as `ray start --head` prints it, or use local"
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port or _DEFAULT_PORT
    except ValueError:
        host = None
    if not host or "/" in address:
        raise InputError(f"cannot read the Ray address {address!r}: {remedy}")
    try:
        with socket.create_connection((host, port), _ANSWER_SECONDS) as connection:
            connection.sendall(_GREETING)
            if connection.recv(9)[3:4] != b"\4":
                raise OSError("another kind of server is there")
            number = connection.getpeername()[0]
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"no Ray cluster answers at {address} ({reason}): {remedy}") from error
    return f"[{number}]:{port}" if ":" in number else f"{number}:{port}"
