import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

import pytest

from farsighted.cluster import ThisMachine, connect, connection
from farsighted.errors import InputError, MissingExtraError


def test_no_address_means_this_process():
    with connect(None) as cluster:
        assert isinstance(cluster, ThisMachine)


def test_a_local_cluster_is_private_and_stops_afterwards():
    import ray  # Ray brings its own psutil.

    psutil = pytest.importorskip("psutil")
    before = set(psutil.Process().children(recursive=True))
    with connect("local") as cluster:
        settings = [("RAY_USAGE_STATS_ENABLED",), ("RAY_AUTH_MODE",)]
        assert list(cluster.map(os.getenv, settings)) == ["0", "token"]
        started = set(psutil.Process().children(recursive=True)) - before
        ids = {process.pid for process in started}
        hosts = {
            ip_address(each.laddr.ip.removeprefix("::ffff:"))
            for each in psutil.net_connections()
            if each.pid in ids and each.status == "LISTEN"
        }
        assert hosts
        assert all(host.is_loopback for host in hosts)
        assert "dashboard" not in ray._private.worker._global_node.all_processes
    psutil.wait_procs(started, timeout=30, callback=started.discard)
    assert all(process.status() == "zombie" for process in started)
    assert "RAY_AUTH_TOKEN" not in os.environ


def refused(address, message):
    with pytest.raises(InputError, match=message), connect(address):
        pass


@pytest.mark.parametrize("listening", [False, True])
def test_an_address_where_nothing_answers(listening, monkeypatch):
    monkeypatch.setattr(connection, "_ANSWER_SECONDS", 0.1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        refused(address, f"no Ray cluster answers at {address}")


def test_an_address_of_a_web_server():
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request).start()
        refused(f"127.0.0.1:{server.server_port}", "no Ray cluster answers")


@pytest.mark.parametrize("address", ["", ":6379", "127.0.0.1:port", "ray://127.0.0.1:10001"])
def test_an_address_that_cannot_be_read(address):
    refused(address, "cannot read the Ray address")


def test_without_the_extra(monkeypatch):
    monkeypatch.setattr(connection, "find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match="'ray' extra"), connect("local"):
        pass
