"""Real and tiny models, run as users run them."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import sklearn.datasets

from farsighted import media
from farsighted.errors import InputError
from farsighted.media import Embedder, Media, content_hash, kind_of, resolve_model
from farsighted.media.kinds import decode
from farsighted.media.model_files import model_folder
from farsighted.media.model_names import DINOV2, E5, MINILM, MULTILINGUAL, SIGLIP2

PHOTOS = sorted(Path(sklearn.datasets.__file__).parent.glob("images/*.jpg"))  # China, a flower.
TEXTS = ["An otter swims in the river.", "Shares fell sharply. " * 60, "A sea otter floats.", "Hi"]


@pytest.fixture(scope="module")
def pictures():
    with Embedder("image") as embedder:
        yield embedder


@pytest.fixture(scope="module")
def texts():
    with Embedder("text") as embedder:
        yield embedder


def run_script(name, *request):
    command = [sys.executable, Path(__file__).with_name(name)]
    return json.loads(subprocess.check_output(command, input=json.dumps(request), text=True))


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """A picture, and for each model that can be had, its spec and its library's vectors."""
    folder = tmp_path_factory.mktemp("models")
    photo = shutil.copy(PHOTOS[0], folder)
    real, places = {"text": [], "image": []}, {}
    for name in (MINILM, E5, MULTILINGUAL, DINOV2, SIGLIP2):
        kind = "image" if name in (DINOV2, SIGLIP2) else "text"
        with suppress(InputError):
            places[name] = str(model_folder(kind, name, None))
            real[kind].append(places[name])
    found = run_script("reference_models.py", str(folder), photo, TEXTS, real)

    def look_up(kind, name, side=""):
        if "/" in name and name not in places:
            pytest.skip(f"{name} cannot be downloaded")
        model = resolve_model(kind, name if name in places else str(folder / name))
        return model, np.array(found[places.get(name, name) + side])

    look_up.picture = Media("image", photo)
    return look_up


@pytest.fixture(scope="module")
def own(reference):
    reference("image", SIGLIP2)  # It skips the test if the model cannot be had.
    return run_script("own_networks.py", reference.picture.path, TEXTS)


def as_items(texts):
    return [Media("text", text=text) for text in texts]


def embed_by_name(embedder, items, kind):
    batch = embedder.embed(list(items.values()), [resolve_model(kind)])
    names = list(items)
    assert sorted([*batch.positions, *dict(batch.failures)]) == list(range(len(items)))
    assert batch.vectors[0].dtype == np.float32
    done = [names[position] for position in batch.positions]
    batch = batch._replace(vectors=batch.vectors[0])
    results = {
        field: dict(zip(done, getattr(batch, field), strict=True))
        for field in ("vectors", "costs", "hashes", "fingerprints")
    }
    return results | {"failures": {names[position]: why for position, why in batch.failures}}


@pytest.fixture(scope="module")
def visual(pictures, tmp_path_factory, disguises, scene, make_video):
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
    return embed_by_name(pictures, items, "image") | {"items": items, "same": shown}


@pytest.fixture(scope="module")
def textual(texts, tmp_path_factory):
    file = tmp_path_factory.mktemp("textual") / "a.txt"
    file.write_text(TEXTS[0], "utf-16")
    items = {text: Media("text", text=text) for text in [*TEXTS, " ", "\udce9"]}
    return embed_by_name(texts, items | {"file": Media("text", str(file))}, "text")


@pytest.mark.parametrize("name", [DINOV2, SIGLIP2, "siglip", "clip", "oblong", "flipped"])
def test_pictures_get_the_vectors_of_the_model_s_library(pictures, reference, name):
    model, (expected,) = reference("image", name)
    ((vector,),) = pictures.embed([reference.picture], [model]).vectors
    assert vector @ expected > {DINOV2: 0.995, SIGLIP2: 0.99}.get(name, 0.999)


@pytest.mark.parametrize(("dtype", "least"), [("float32", 0.9999), ("bfloat16", 0.995)])
@pytest.mark.parametrize("name", [DINOV2, SIGLIP2, MINILM])
def test_without_shortcuts_our_networks_are_the_library_s(own, reference, name, dtype, least):
    _, expected = reference("text" if name == MINILM else "image", name)
    assert (own[dtype][name] * expected).sum(axis=1).min() > least


def test_siglip_2_reads_phrases_as_its_library_does(own, reference):
    assert (own["phrases"] * reference("image", SIGLIP2, " phrases")[1]).sum(axis=1).min() > 0.998


def test_the_default_models_do_not_import_transformers(own):
    assert not own["imported"]


def test_the_nearest_tokens_merge_and_equal_ones_do_no_harm(own):
    (means, equal), (sizes, equal_sizes) = own["merged"]
    assert sorted(zip(means, sizes, strict=True)) == [(1, 3), (5, 1), (9, 2)]
    assert (equal, sum(equal_sizes)) == ([7, 7, 7], 6)
    assert np.isfinite(own["flat"]).all()


def test_8_bit_products_do_not_overflow(own):
    if "extremes" not in own:
        pytest.skip("this machine does not use them")
    np.testing.assert_allclose(own["extremes"], 1, atol=0.01)


def test_a_picture_s_vector_does_not_depend_on_its_batch(pictures, reference):
    models = [reference("image", name)[0] for name in (DINOV2, SIGLIP2)]
    items = [Media("image", str(path)) for path in PHOTOS]
    both, alone = (pictures.embed(some, models).vectors for some in (items, items[:1]))
    assert min(a[0] @ b[0] for a, b in zip(both, alone, strict=True)) > 0.9999


@pytest.mark.parametrize("name", [MINILM, E5, MULTILINGUAL, "dense", "plain"])
def test_texts_get_the_vectors_of_sentence_transformers(texts, reference, name):
    model, expected = reference("text", name)
    fitting = [0, 2, 3] if name == MULTILINGUAL else [0, 1, 2, 3]
    (vectors,) = texts.embed(as_items(TEXTS), [model]).vectors
    assert (vectors * expected).sum(axis=1)[fitting].min() > 0.998


@pytest.mark.parametrize(
    ("kind", "name"), [("image", "siglip"), ("image", "clip"), ("text", "dense")]
)
def test_phrases_get_the_vectors_of_the_model_s_library(pictures, texts, reference, kind, name):
    model, expected = reference(kind, name, " phrases")
    assert media.can_embed_phrases(model, kind)
    vectors = (texts if kind == "text" else pictures).embed_phrases(TEXTS, model)
    assert (vectors * expected).sum(axis=1).min() > 0.998


def test_a_model_with_no_text_side_says_so(pictures, reference):
    model, _ = reference("image", "oblong")
    assert not media.can_embed_phrases(model, "image")
    with pytest.raises(InputError, match="cannot embed words"):
        pictures.embed_phrases(["otter"], model)


def test_siglip_2_tells_pictures_by_name_or_description(pictures, reference):
    model, _ = reference("image", SIGLIP2)
    (vectors,) = pictures.embed([Media("image", str(path)) for path in PHOTOS], [model]).vectors
    classes = {"B": "an orange flower", "ChineseTemple": None, "otter": None}
    assert (vectors @ pictures.embed_classes(classes, model).T).argmax(axis=1).tolist() == [1, 0]


def test_several_models_give_what_each_gives_alone(pictures, reference, visual):
    models = [reference("image", name)[0] for name in ("siglip", "clip")]
    items = [visual["items"][name] for name in ("right", "cut.jpg", "clean.png")]
    together = pictures.embed(items, models)
    assert together.positions.tolist() == [0, 2]
    for model, vectors in zip(models, together.vectors, strict=True):
        np.testing.assert_array_equal(pictures.embed(items, [model]).vectors[0], vectors)
    assert media.join_batches(list(media.embed(items, []))).fingerprints == together.fingerprints


def test_a_fingerprint_is_the_same_whatever_size_a_model_needs(scene, tmp_path):
    scene(size=(2000, 1800)).save(tmp_path / "large.jpg")
    item = Media("image", str(tmp_path / "large.jpg"))
    decoded, _ = decode(item, 448, None)
    assert min(decoded.content[0].size) >= 448
    assert decoded.fingerprint == media.fingerprint(item)


def test_text_classes_are_named_in_every_view(texts):
    classes = {"sea_otter": None, "C2": "shares and markets"}
    for name in (MINILM, "words"):
        model = resolve_model("text", name)
        (vectors,) = texts.embed(as_items(TEXTS[:3]), [model]).vectors
        scores = vectors @ texts.embed_classes(classes, model).T
        assert np.ravel(scores.argmax(axis=1)).tolist() == [0, 1, 0]


def test_long_texts_are_read_to_their_end(texts, reference):
    disclaimer = "This message is confidential and meant only for its addressee. " * 30
    otters, shares = "Otters swim in rivers and eat fish. " * 9, "Shares fell on the market. " * 12
    items = as_items([disclaimer + otters, disclaimer + shares, "otter", "stock prices"])
    (vectors,) = texts.embed(items, [resolve_model("text")]).vectors
    assert np.diff(vectors[:2] @ vectors[2:].T).ravel() @ [-1, 1] > 0.2
    book = disclaimer * 2000
    (ends,) = texts.embed(
        as_items([book + otters, book + shares]), [reference("text", "plain")[0]]
    ).vectors
    assert not np.array_equal(*ends)


def test_a_model_with_missing_weights_is_refused(texts, reference, tmp_path):
    folder = shutil.copytree(reference("text", "plain")[0].name, tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 2}))
    with pytest.raises(InputError, match="weights are missing"):
        texts.embed(as_items(TEXTS), [resolve_model("text", str(folder))])


def test_only_vectors_that_were_misread_are_outdated(visual):
    old = resolve_model("image")._replace(preprocessing=1)
    outdated = [name for name, item in visual["items"].items() if media.is_outdated(old, item)]
    assert outdated == ["colour12.png"]
    assert not media.is_outdated(resolve_model("image"), visual["items"]["colour12.png"])
    old = resolve_model("text")._replace(preprocessing=1)
    items = as_items(["otter " * 254, "otter " * 255])
    assert [media.is_outdated(old, item) for item in items] == [False, True]
    assert media.is_outdated(old._replace(name=E5), items[0])


def test_awkward_files_get_the_clean_vector(visual):
    cosines = {name: v @ visual["vectors"]["clean.png"] for name, v in visual["vectors"].items()}
    assert min(cosines[name] for name in visual["same"]) > 0.98 > cosines["upside_down.png"]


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
        assert visual["fingerprints"][name] == media.fingerprint(visual["items"][name])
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
