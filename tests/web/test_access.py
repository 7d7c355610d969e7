import json

import httpx
import pytest

from farsighted.errors import InputError
from farsighted.web.access import Access
from farsighted.web.guard import MOST_REQUEST_BYTES
from farsighted.web.server import WebServer

PUBLIC = "https://label.example.org/otters"
ANSWER = {"answers": [{"key": "red-0", "classes": [1], "annotator": "Ana", "token": "t"}]}


@pytest.fixture
def connect(stack):
    def open_client(server):
        address = f"http://127.0.0.1:{server.port}"
        return stack.enter_context(httpx.Client(base_url=address, trust_env=False, timeout=60))

    return open_client


@pytest.fixture
def client(connect, serve, project):
    return connect(serve(project))


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
    ids=str,
)
def test_other_sites_can_neither_read_nor_write(client, project, headers):
    assert client.get("/api/project", headers=headers).status_code == 403
    assert client.post("/api/answers", json=ANSWER, headers=headers).status_code == 403
    assert project.labels() == {}


def test_only_items_are_served_and_only_by_key(client, project, tmp_path):
    def picture(key):
        return client.get("/api/item/picture", params={"key": key})

    assert picture(project.items(["red-0"])[0].key).headers["content-type"] == "image/jpeg"
    for id in [str(tmp_path / "0.png"), "../0.png", 7, ""]:
        assert picture(id).status_code == 400
    for route in ["text", "video"]:
        assert client.get(f"/api/item/{route}", params={"key": "red-0"}).status_code == 400
    assert client.get("/static/%2e%2e/server.py").status_code == 404
    assert str(tmp_path) not in client.get("/api/progress").text
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]


def test_requests_are_limited_and_checked(client, project):
    assert client.post("/api/answers", content=b" " * (MOST_REQUEST_BYTES + 1)).status_code == 413
    assert client.post("/api/answers", content=iter([b"{}"])).status_code == 411
    for request in [{"left": "NaN"}, {"left": -1}, {"left": 5, "annotator": "\udce9"}, {}]:
        body = json.dumps({"session": "s", "annotator": "Ana"} | request)
        reply = client.post(
            "/api/queue", content=body, headers={"Content-Type": "application/json"}
        )
        assert (reply.status_code, list(reply.json())) == (422, ["problem"])
    assert client.post("/api/answers", json=ANSWER).json() == {"refused": {}}


def test_behind_a_proxy_everything_needs_the_secret(connect, serve, project):
    server = serve(project, url=PUBLIC)
    client, secret = connect(server), server.access.secret
    client.headers.update({"Origin": "https://label.example.org", "X-Forwarded-For": "192.0.2.1"})
    assert server.access.link == f"{PUBLIC}/?secret={secret}"
    for path in ["/", "/?secret=wrong", "/api/project", "/api/download/labels.csv"]:
        assert client.get(path).status_code == 403
    assert client.post("/api/answers", json=ANSWER).status_code == 403
    cookie, *traits = client.get(f"/?secret={secret}").headers["set-cookie"].split("; ")
    assert {"HttpOnly", "Secure", "Path=/otters/", "SameSite=lax"} <= set(traits)
    headers = {"Cookie": cookie, "Host": "label.example.org"}
    assert client.post("/api/answers", json=ANSWER, headers=headers).status_code == 200
    assert client.get("/", headers=headers | {"Host": "elsewhere.example"}).status_code == 403


def test_a_shared_link_works_in_a_browser_and_leaves_the_address_bar(visit, serve, project):
    server = serve(project, url="http://localhost")
    ana = visit(f"http://localhost:{server.port}/?secret={server.access.secret}").start()
    given = ana.label()
    ana.saved()
    assert (project.labels(), "secret" in ana.page.url) == (given, False)


def test_any_address_but_loopback_gets_a_lasting_secret(tmp_path):
    for host in ["127.0.0.1", "localhost", "::1"]:
        assert Access.plan(tmp_path, host, 80).secret is None
    hosts = ["0.0.0.0", "::", "", "192.0.2.1", "laptop.local"]
    (secret,) = {Access.plan(tmp_path, host, 80).secret for host in hosts}
    assert len(secret) >= 32
    assert (tmp_path / "page-secret").stat().st_mode & 0o077 == 0
    (tmp_path / "page-secret").unlink()
    assert Access.plan(tmp_path, "0.0.0.0", 80).secret != secret


def test_a_port_in_use_is_an_error_only_if_it_was_asked_for(project):
    with WebServer(project) as first, WebServer(project) as second:
        assert first.port != second.port
        with pytest.raises(InputError, match="another --host or --port"):
            WebServer(project, port=first.port)
