"""The page in Firefox, and behind nginx with TLS, all on loopback."""

import json
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

ENTER, BACKSPACE = "\ue006", "\ue003"
# Firefox must reach nothing but this machine: any other address goes to a proxy that is not there.
PREFERENCES = {
    "marionette.port": 0,
    "network.proxy.type": 1,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.dns.disabled": True,
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "accessibility.typeaheadfind.manual": True,
}


def program(*names):
    found = (shutil.which(name) or shutil.which(name, path="/usr/sbin") for name in names)
    return next(filter(None, found), None) or pytest.skip(f"{names[0]} is not installed")


def until(look, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def spare_port(stack=None):
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    port = holder.getsockname()[1]
    stack.enter_context(holder) if stack else holder.close()
    return port


def run(stack, line):
    process = stack.enter_context(subprocess.Popen(line, stderr=subprocess.DEVNULL))
    stack.callback(process.terminate)


class Firefox:
    """Driven by Marionette, whose messages are a length, a colon and JSON."""

    def __init__(self, stack, profile):
        binary, nowhere = program("firefox-esr", "firefox"), spare_port(stack)
        preferences = dict(PREFERENCES)
        for scheme in ["http", "ssl"]:
            preferences[f"network.proxy.{scheme}"] = "127.0.0.1"
            preferences[f"network.proxy.{scheme}_port"] = nowhere
        profile.mkdir()
        lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in preferences.items())
        (profile / "user.js").write_text("\n".join(lines))
        run(stack, [binary, "--headless", "--marionette", "--no-remote", "--profile", profile])
        port_file = profile / "MarionetteActivePort"
        port = int(until(lambda: port_file.exists() and port_file.read_text()))
        connection = stack.enter_context(socket.create_connection(("127.0.0.1", port), 120))
        self._stream = stack.enter_context(connection.makefile("rwb"))
        self._read()
        self.call("NewSession")

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._read()
        assert error is None
        return result

    def value(self, expression):
        script = f"const $ = (selector) => document.querySelector(selector); return {expression}"
        return self.call("ExecuteScript", script=script, args=[])["value"]

    def type(self, keys):
        strokes = [{"type": way, "value": key} for key in keys for way in ["keyDown", "keyUp"]]
        self.call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def shown(self):
        ready = "$('.frame[aria-busy=false] video') && $('.item-id').textContent"
        return until(lambda: self.value(ready))


def test_keys_and_video_work_in_firefox(stack, serve, make_project, write_ramp, tmp_path):
    firefox = Firefox(stack, tmp_path / "profile")
    codecs = {"old.avi": "mpeg4", "a.mp4": "libx264", "box.mkv": "libx264"}
    project = make_project([write_ramp(name, codec) for name, codec in codecs.items()])
    firefox.call("Navigate", url=serve(project).access.link)
    until(lambda: firefox.value("document.activeElement.matches('input')"))
    firefox.type("Ana" + ENTER)

    first = firefox.shown()
    until(lambda: firefox.value("$('video').currentTime > 0 && $('video').videoWidth == 64"))
    firefox.type(" ")
    assert firefox.value("$('.frame video').paused")
    firefox.type("1")
    assert firefox.shown() != first
    firefox.type(BACKSPACE)
    assert firefox.shown() == first
    firefox.type("/blu" + ENTER)  # Firefox's own quick find has this key too.
    second = firefox.shown()
    firefox.type("-")
    third = firefox.shown()
    firefox.type("?")
    until(lambda: firefox.value("$('#saving').textContent == 'Saved'"))
    assert project.labels() == {first: ("blue",)}
    assert project.set_aside() == {second: "skip", third: "unsure"}


def test_the_manuals_nginx_recipe_shares_the_page_over_tls(stack, serve, visit, project, tmp_path):
    nginx, port = program("nginx"), spare_port()
    site = serve(project, url=f"https://localhost:{port}/otters")
    key, certificate = tmp_path / "label.key", tmp_path / "label.pem"
    request = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=localhost",
        "-days",
        "1",
    ]
    line = [program("openssl"), *request, "-keyout", key, "-out", certificate]
    subprocess.run(line, check=True, capture_output=True)
    manual = (Path(__file__).parents[2] / "docs" / "labelling.md").read_text(encoding="utf-8")
    server = manual.split("```nginx")[1].split("```")[0]
    for ours, here in [
        ("listen 443", f"listen 127.0.0.1:{port}"),
        ("label.example.org", "localhost"),
        ("/etc/ssl", str(tmp_path)),
        (":8400", f":{site.port}"),
    ]:
        assert ours in server
        server = server.replace(ours, here)
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    folders = "".join(f"{kind}_temp_path {tmp_path / kind};" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path / 'nginx.pid'}; events {{}}\n"
        f"http {{ access_log off; {folders} {server} }}"
    )
    run(stack, [nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"])
    until((tmp_path / "nginx.pid").exists)

    stranger = visit(site.access.url, ignore_https_errors=True)
    expect(stranger.page.locator("body")).to_contain_text("Open the whole link")
    ana = visit(site, ignore_https_errors=True).start()
    given = ana.label(2)
    ana.saved()
    ana.shown()
    site.stop()
    given |= ana.label()
    expect(ana.page.locator("#saving")).to_have_text("Not saved")
    site.start()
    ana.saved()
    assert (project.labels(), ana.page.url) == (given, f"{site.access.url}#single")
