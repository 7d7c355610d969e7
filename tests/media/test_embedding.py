"""The real models, run as users run them."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from farsighted.errors import InputError, MissingExtraError
from farsighted.media import Media, content_hash, embed, kind_of, model_files, resolve_model
from farsighted.media.batches import join_batches

TEXTS = ["An otter swims in the river.", "Shares fell sharply. " * 60, "A sea otter floats.", "Hi"]

REFERENCE = """
import json, sys, torch, transformers
from PIL import Image
from transformers import AutoModel, AutoTokenizer, BitImageProcessorPil
image_model, text_model, picture, texts = json.load(sys.stdin)
whole_frame = {"size": {"height": 224, "width": 224}, "do_center_crop": False}
pixels = BitImageProcessorPil.from_pretrained(image_model, **whole_frame)(Image.open(picture), return_tensors="pt")
image = AutoModel.from_pretrained(image_model)(**pixels).pooler_output
tokens = AutoTokenizer.from_pretrained(text_model)(texts, padding=True, truncation=True, max_length=256, return_tensors="pt")
text = (AutoModel.from_pretrained(text_model)(**tokens)[0] * tokens.attention_mask[..., None]).sum(1)
print(json.dumps([torch.nn.functional.normalize(each).tolist() for each in (image, text)]))
"""  # noqa: E501


def embed_by_name(items, kind):
    batch = join_batches(list(embed(list(items.values()), resolve_model(kind))))
    names = list(items)
    assert sorted([*batch.positions, *dict(batch.failures)]) == list(range(len(items)))
    assert batch.vectors.dtype == np.float32
    done = [names[position] for position in batch.positions]
    results = {
        field: dict(zip(done, getattr(batch, field), strict=True))
        for field in ("vectors", "costs", "hashes")
    }
    return results | {"failures": {names[position]: why for position, why in batch.failures}}


@pytest.fixture(scope="module")
def visual(tmp_path_factory, disguises, scene, make_video):
    folder = tmp_path_factory.mktemp("visual")
    scene().rotate(180).save(folder / "upside_down.png")
    (folder / "cut.jpg").write_bytes(
        next(p for p in disguises if p.suffix == ".JPG").read_bytes()[:3000]
    )
    make_video(folder / "one_frame.mp4", [scene()])
    rolling = list(range(0, 128, 8))
    shifts = [0] * 16 + rolling + rolling[::-1] + [shift + 2 for shift in rolling]
    long = make_video(folder / "long.mp4", [scene(shift) for shift in shifts])
    shown = {"clean.png", "exif6.jpg", "exif6.heic", "cmyk.jpg", "colour12.png", "palette.gif"}
    shown |= {"transparent.png", "really_png.mp4"}
    paths = [*(path for path in disguises if path.name in shown), *folder.iterdir()]
    items = {path.name: Media(kind_of(path), str(path)) for path in paths if path != long}
    for number, name in enumerate(["still", "right", "left", "right_again"]):
        items[name] = Media("video", str(long), start=1.6 * number, end=1.6 * (number + 1))
    return embed_by_name(items, "image") | {"items": items, "same": shown}


@pytest.fixture(scope="module")
def textual(tmp_path_factory):
    file = tmp_path_factory.mktemp("textual") / "a.txt"
    file.write_text(TEXTS[0], "utf-16")
    items = {text: Media("text", text=text) for text in [*TEXTS, " ", "\udce9"]}
    return embed_by_name(items | {"file": Media("text", str(file))}, "text")


def test_vectors_match_plain_transformers(visual, textual):
    folders = [
        str(model_files.model_folder(kind, *resolve_model(kind)[:2])) for kind in ("image", "text")
    ]
    request = json.dumps([*folders, visual["items"]["clean.png"].path, TEXTS])
    output = subprocess.check_output([sys.executable, "-c", REFERENCE], input=request, text=True)
    (image,), texts = json.loads(output)
    assert visual["vectors"]["clean.png"] @ image > 0.995
    for text, vector in zip(TEXTS, texts, strict=True):
        assert textual["vectors"][text] @ vector > 0.999


def test_awkward_files_get_the_clean_vector(visual):
    likeness = {name: v @ visual["vectors"]["clean.png"] for name, v in visual["vectors"].items()}
    assert min(likeness[name] for name in visual["same"]) > 0.98 > likeness["upside_down.png"]


def test_a_still_video_lies_beside_its_picture(visual):
    for name in ("still", "one_frame.mp4"):
        assert visual["vectors"][name] @ visual["vectors"]["clean.png"] > 0.95


def test_movement_and_its_direction_count(visual):
    right, right_again, left, still = map(
        visual["vectors"].get, ["right", "right_again", "left", "still"]
    )
    assert 1 - right @ still > 1 - right @ left > 2 * (1 - right @ right_again)


def test_costs_hashes_and_failures(visual):
    costs = [visual["costs"][name] for name in ("clean.png", "one_frame.mp4", "left")]
    assert costs == pytest.approx([3, 3.1, 4.6])
    for name, digest in visual["hashes"].items():
        assert digest == content_hash(visual["items"][name].path)
    assert list(visual["failures"]) == ["cut.jpg"]
    assert "truncated" in visual["failures"]["cut.jpg"]


def test_texts_from_files_and_tables(textual):
    assert textual["vectors"]["file"] @ textual["vectors"][TEXTS[0]] > 0.999
    assert textual["costs"][TEXTS[1]] == 3 + 180 / 4
    assert textual["failures"] == {" ": "empty text"}


def test_without_the_network_a_cached_model_works_and_another_gives_the_remedy():
    script = """
import sys
from farsighted.media import resolve_model
print(resolve_model("image").revision, "torch" in sys.modules)
resolve_model("image", "someone/never-downloaded")
"""
    revision = resolve_model("image").revision
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    run = subprocess.run(
        [sys.executable, "-c", script], env=offline, capture_output=True, text=True
    )
    assert run.stdout == f"{revision} False\n"
    assert "go online once" in run.stderr.splitlines()[-1]


def test_a_model_folder_is_known_by_its_weights(tmp_path):
    for name in ("config.json", "preprocessor_config.json", "model.safetensors"):
        (tmp_path / name).write_text("{}")
    model = resolve_model("image", str(tmp_path))
    assert resolve_model("video", *model[:2]) == model
    with pytest.raises(InputError, match="cannot embed texts"):
        resolve_model("text", str(tmp_path))
    (tmp_path / "model.safetensors").write_text("retrained")
    with pytest.raises(InputError, match="has changed"):
        resolve_model("image", *model[:2])
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"no model\.safetensors"):
        resolve_model("image", str(tmp_path))


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setattr(model_files, "find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match="embed"):
        resolve_model("image")
