"""``s3://`` sources, against a few lines that answer as S3 does."""

import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest
from PIL import Image

from farsighted.errors import UnreadableError
from farsighted.media import Media, clip_spans, content_hash, files, scan_folder, thumbnail


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """Serves ``tmp_path`` as ``s3://bucket``."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if "list-type" in self.path:
                entries = "".join(
                    f"<Contents><Key>{path.relative_to(tmp_path).as_posix()}</Key>"
                    f"<Size>{path.stat().st_size}</Size>"
                    "<LastModified>2020-01-01T00:00:00Z</LastModified></Contents>"
                    for path in tmp_path.rglob("*")
                    if path.is_file()
                )
                return self.answer(200, f"<ListBucketResult>{entries}</ListBucketResult>".encode())
            path = tmp_path / unquote(self.path).removeprefix("/bucket/")
            if not path.is_file():
                return self.answer(404, b"")
            span = self.headers.get("Range", f"bytes=0-{path.stat().st_size}")
            first, last = map(int, span.removeprefix("bytes=").split("-"))
            return self.answer(200, path.read_bytes()[first : last + 1])

        do_HEAD = do_GET

        def answer(self, status, body):
            self.send_response(status)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        settings = {
            "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{server.server_port}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "no_proxy": "127.0.0.1",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        yield "s3://bucket"
        server.shutdown()
    files.s3_file_system.cache_clear()


@pytest.mark.parametrize("whole_download_bytes", [0, 1 << 20])
def test_a_bucket_reads_as_a_folder_does(
    tmp_path, bucket, scene, make_video, monkeypatch, whole_download_bytes
):
    monkeypatch.setattr(files, "_WHOLE_DOWNLOAD_BYTES", whole_download_bytes)
    folder = tmp_path / "site"
    (folder / "project").mkdir(parents=True)
    for name in ("a b.png", "._a.png", "project/b.png"):
        scene().save(folder / name)
    (folder / "project/farsighted.db").touch()
    make_video(folder / "c.mp4", [scene()] * 3)

    here, there = scan_folder(str(folder)), scan_folder(f"{bucket}/site/")
    assert [file[:3] for file in there.files] == [file[:3] for file in here.files]
    assert len(there.files) == 2
    for file in there.files:
        url = f"{bucket}/site/{file.path}"
        assert content_hash(url) == content_hash(folder / file.path)
        assert Image.open(io.BytesIO(thumbnail(Media(file.kind, url), 80))).size == (80, 60)
    assert clip_spans(f"{bucket}/site/c.mp4", 1) == [(0, 0.3)]
    with pytest.raises(UnreadableError):
        content_hash(f"{bucket}/site/gone.png")


@pytest.mark.parametrize("variable", ["AWS_REGION", "AWS_DEFAULT_REGION"])
def test_the_region_is_taken_from_the_environment_when_it_cannot_be_looked_up(
    monkeypatch, variable
):
    def unreachable(bucket):
        raise OSError("When resolving region for bucket: network error")

    for name in ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_REGION"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, "eu-north-1")
    monkeypatch.setattr("pyarrow.fs.resolve_s3_region", unreachable)
    monkeypatch.setattr("pyarrow.fs.S3FileSystem", dict)
    assert files.s3_file_system.__wrapped__("bucket")["region"] == "eu-north-1"
