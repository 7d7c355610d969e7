"""The labelling page's server in a process of its own, and the requests that the page makes."""

import http.client
import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit


@contextmanager
def served(folder):
    """A server on a fresh copy of the project."""
    copy = folder / "copy"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(folder / "project", copy)
    line = [sys.executable, "-m", "farsighted", "label", copy, "--no-browser", "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield server, server.stdout.readline().decode().strip(), copy
        finally:
            server.kill()


class Client:
    """Labels item i as class i % classes."""

    def __init__(self, link, name, classes):
        self.connection = http.client.HTTPConnection(urlsplit(link).netloc)
        self.name, self.classes, self.keys = name, classes, {}
        self.class_keys = {one["name"]: one["key"] for one in self.call("classes")["classes"]}

    def call(self, path, body=None):
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        headers = {"Content-Type": "application/json"}
        self.connection.request(method, f"/api/{path}", content, headers)
        reply = self.connection.getresponse()
        content = reply.read()
        if reply.status != 200:
            raise RuntimeError(f"{path}: {content}")
        return json.loads(content) if "json" in reply.headers["Content-Type"] else content

    def cards(self, left, want=8, at_least=1, find=None):
        """The ids in the queue, once there are enough."""
        find = self.class_keys.get(find)
        request = {"session": self.name, "annotator": self.name, "left": left, "unit": "items"}
        while True:
            queue = self.call("queue", request | {"want": want, "find": find, "round": find or 0})
            self.keys |= {card["id"]: card["key"] for card in queue["cards"]}
            if len(queue["cards"]) >= at_least:
                return [card["id"] for card in queue["cards"]]
            if queue["state"] != "choosing":
                raise RuntimeError(f"the queue ran dry: {queue}")
            time.sleep(0.05)

    def label(self, ids):
        answers = [
            {
                "key": self.keys[id],
                "classes": [self.class_keys[f"class {int(id) % self.classes}"]],
                "annotator": self.name,
                "seconds": 2,
                "token": f"{self.name} {id}",
            }
            for id in ids
        ]
        assert self.call("answers", {"answers": answers}) == {"refused": {}}

    def similar(self, id):
        return self.call("similar", {"key": self.keys.get(id, id), "annotator": self.name})

    def review(self, name, class_name=None):
        of_class = self.class_keys.get(class_name)
        return self.call("review", {"name": name, "of_class": of_class, "annotator": self.name})

    def picture(self, id):
        return self.call(f"item/picture?{urlencode({'key': self.keys.get(id, id)})}")
