"""Finding models, with a stand-in for the hub."""

import json
import shutil
from types import SimpleNamespace

import huggingface_hub.constants
import pytest

from farsighted.errors import InputError, MissingExtraError
from farsighted.media import is_downloaded, model_files, resolve_model

COMMIT = "c" * 40
FILES = {
    "config.json": "{}",
    "model.safetensors": "weights",
    "tokenizer.json": "{}",
    "tokenizer_config.json": "{}",
    "sentence_bert_config.json": '{"max_seq_length": 128}',
    "modules.json": json.dumps([{"path": "1_Dense", "type": "sentence_transformers.Dense"}]),
    "1_Dense/config.json": "{}",
    "1_Dense/model.safetensors": "weights",
}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Serves one model, each of whose files claims 200 MB, and notes what happens in order."""
    repository = tmp_path / "models--someone--model"
    hub = SimpleNamespace(events=[], is_online=True, folder=repository / "snapshots" / COMMIT)

    def model_info(name, **settings):
        if not hub.is_online:
            raise OSError("no route to the hub")
        names = [*FILES, "pytorch_model.bin", "onnx/model.onnx", "modeling.py"]
        files = [
            SimpleNamespace(rfilename=name, size=None if "/" in name else 200e6) for name in names
        ]
        return SimpleNamespace(sha=COMMIT, siblings=files)

    def download(name, revision=None, allow_patterns=()):
        hub.events.append("download")
        for file in allow_patterns:
            (hub.folder / file).parent.mkdir(parents=True, exist_ok=True)
            (hub.folder / file).write_text(FILES[file])
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs/main").write_text(COMMIT)
        return hub.folder

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(
        huggingface_hub, "get_hf_file_metadata", lambda _: SimpleNamespace(size=200e6)
    )
    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    hub.resolve = lambda kind="text": resolve_model(kind, "someone/model", None, hub.events.append)
    return hub


def test_a_download_is_announced_first_and_then_works_offline(hub):
    assert not is_downloaded("text", "someone/model")
    model = hub.resolve()
    hub.is_online = False
    assert is_downloaded("text", "someone/model")
    assert hub.resolve() == model == ("someone/model", COMMIT, 2)
    assert hub.events == ["Downloading someone/model (1.6 GB)", "download"]


@pytest.mark.parametrize("file", FILES)
def test_a_partly_filled_cache_is_completed_or_refused(hub, file):
    hub.resolve()
    (hub.folder / file).unlink()
    hub.is_online = False
    with pytest.raises(InputError, match=r"no route.*go online once"):
        hub.resolve()
    hub.is_online = True
    hub.resolve()
    assert hub.events[2:] == ["Downloading someone/model (200 MB)", "download"]


def test_a_model_for_another_kind_is_refused_before_it_is_downloaded(hub):
    with pytest.raises(InputError, match="cannot embed images"):
        hub.resolve("image")
    with pytest.raises(InputError, match="reads texts"):
        resolve_model("video", "words")
    assert hub.events == []


def test_a_model_folder_is_known_by_its_weights(tmp_path):
    for name in ("config.json", "preprocessor_config.json", "model.safetensors"):
        (tmp_path / name).write_text("{}")
    model = resolve_model("image", str(tmp_path))
    assert resolve_model("video", model.name, model.revision) == model
    with pytest.raises(InputError, match="cannot embed texts"):
        resolve_model("text", str(tmp_path))
    (tmp_path / "model.safetensors").write_text("retrained")
    with pytest.raises(InputError, match="has changed"):
        resolve_model("image", model.name, model.revision)
    shutil.move(tmp_path / "model.safetensors", tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"no model\.safetensors"):
        resolve_model("image", str(tmp_path))


def test_without_the_extra_only_words_work(monkeypatch):
    monkeypatch.setattr(model_files, "find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match="embed"):
        resolve_model("image")
    assert resolve_model("text", "words").name == "words"
