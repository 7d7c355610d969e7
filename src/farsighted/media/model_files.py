"""Finding an embedding model's files, in a folder or on the Hugging Face hub."""

import functools
import json
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import xxhash

from farsighted.errors import InputError, MissingExtraError, UnreadableError
from farsighted.media.files import reason_for
from farsighted.media.items import Kind, Media
from farsighted.media.kinds import content_hash, default_models, handler_for, was_misread
from farsighted.media.model_names import (
    DINOV2,
    MEAN_POOLED,
    MINILM,
    PREPROCESSING,
    SIGLIP2,
    WORDS,
    ModelSpec,
)
from farsighted.media.texts import read_text

Announce = Callable[[str], None]

# Weights come as safetensors only: the other formats are pickles, which can run code.
_WEIGHTS = "model*.safetensors"
_WANTED = re.compile(r"(\d+_\w+/)?([^/]+\.(json|txt|model)|model(-\d+-of-\d+)?\.safetensors)")
_VOCABULARIES = ["tokenizer.json", "vocab.txt", "vocab.json", "*.model"]
_NEEDED = {"pixels": ["preprocessor_config.json", "processor_config.json"], "text": _VOCABULARIES}
# A model loads without these, but then gives other vectors.
_TOKEN_SETTINGS = ["tokenizer_config.json", "sentence_bert_config.json"]
_POOLING_SETTINGS = ["modules.json", "config_sentence_transformers.json"]
_MINILM_TOKENS = 256


def resolve_model(
    kind: Kind,
    name: str | None = None,
    revision: str | None = None,
    announce: Announce | None = None,
) -> ModelSpec:
    """Pin down a model for a kind of item, downloading it only if it is not yet here.

    ``announce`` is told the size of a download before it starts; by default, standard error is.
    """
    name = name or default_models(kind)[0]
    if name == WORDS:
        if handler_for(kind).modality != "text":
            raise InputError(f"the model '{WORDS}' reads texts, not {kind}s: choose another")
        return ModelSpec(WORDS, "", PREPROCESSING)
    folder = model_folder(kind, name, revision, announce)
    if not _is_local(name):
        return ModelSpec(name, folder.name, PREPROCESSING)
    hashes = "".join(content_hash(file) for file in sorted(folder.glob(_WEIGHTS)))
    found = xxhash.xxh3_128_hexdigest(hashes.encode())
    if revision not in (None, found):
        raise InputError(
            f"the model in {folder} has changed since it embedded these items: "
            "put the earlier one back, or start a new project"
        )
    return ModelSpec(str(folder), found, PREPROCESSING)


def model_folder(
    kind: Kind, name: str, revision: str | None, announce: Announce | None = None
) -> Path:
    """The folder on this machine that holds a model fit for ``kind``."""
    if not (find_spec("torch") and find_spec("transformers")):
        other_way = ", or do without it by adding --model words" if kind == "text" else ""
        raise MissingExtraError(f"embedding {kind}s", "embed", other_way)
    if _is_local(name):
        folder = Path(name).expanduser().resolve()
    else:
        folder = _cached(kind, name, revision) or _download(kind, name, revision, announce)
    if not folder.is_dir():
        raise InputError(f"there is no model folder {name}: check the path")
    _check_files(kind, name, _files_in(folder))
    return folder


def is_downloaded(kind: Kind, name: str) -> bool:
    """Whether a model on the hub can be used without the network."""
    return find_spec("huggingface_hub") is not None and _cached(kind, name, None) is not None


def can_embed_phrases(model: ModelSpec, kind: Kind) -> bool:
    """Whether a model puts texts in the same space as this kind of item."""
    if handler_for(kind).modality == "text" or model.name == SIGLIP2:
        return True
    return model.name != DINOV2 and has_text_side(model_folder(kind, model.name, model.revision))


def has_text_side(folder: Path) -> bool:
    """Whether a picture model comes with a text encoder, as CLIP and SigLIP do."""
    return "text_config" in read_settings(folder / "config.json") and any(
        any(folder.glob(pattern)) for pattern in _VOCABULARIES
    )


def is_outdated(model: ModelSpec, item: Media, encoding: str | None = None) -> bool:
    """Whether the vector that ``model`` gave an item may differ from today's, and can be remade."""
    if model.preprocessing == PREPROCESSING:
        return False
    if model.name not in (DINOV2, MINILM):  # Their pooling or their settings were ignored.
        return True
    try:
        if model.name == DINOV2:
            return was_misread(item)
        text = read_text(item, encoding)
    except UnreadableError:
        return False
    if encoding and item.text is None and not text.isascii():  # The encoding was guessed.
        return True
    # Only the first window was read, and at most 16 characters for each of its tokens.
    return len(text) > _MINILM_TOKENS // 4 and (
        len(text) > 16 * _MINILM_TOKENS
        or len(_tokenizer(model).encode(text.encode(errors="replace").decode())) > _MINILM_TOKENS
    )


def read_settings(file: Path) -> Any:
    """A model's JSON file, or nothing if it has no such file."""
    return json.loads(file.read_bytes()) if file.exists() else {}


@functools.cache
def _tokenizer(model: ModelSpec) -> Any:
    folder = model_folder("text", model.name, model.revision)
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _is_local(name: str) -> bool:
    return name.startswith((".", "~")) or Path(name).is_absolute() or Path(name).is_dir()


def _files_in(folder: Path) -> list[Path]:
    return [file.relative_to(folder) for file in folder.iterdir() if file.exists()]


def _check_files(kind: Kind, name: str, files: list[Path]) -> None:
    for choices in (["config.json"], [_WEIGHTS], _NEEDED[handler_for(kind).modality]):
        if not any(file.match(pattern) for file in files for pattern in choices):
            raise InputError(
                f"the model {name} cannot embed {kind}s, as it has no "
                f"{choices[0].replace('*', '')}: choose a Transformers model such as "
                f"{default_models(kind)[0]}"
            )


def _cached(kind: Kind, name: str, revision: str | None) -> Path | None:
    """The model's folder in the hub's cache, unless another program has only partly filled it."""
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
        if not isinstance(config, str):
            return None
        folder = Path(config).parent
        _check_files(kind, name, _files_in(folder))
    except ValueError:
        return None
    # The cache also knows which files a model does not have.
    files = _expected_files(kind, name, folder)
    is_whole = all(try_to_load_from_cache(name, file, revision=folder.name) for file in files)
    return folder if is_whole else None


def _expected_files(kind: Kind, name: str, folder: Path) -> list[str]:
    shards = read_settings(folder / "model.safetensors.index.json").get("weight_map", {})
    files = [*set(shards.values())] or ["model.safetensors"]
    if name in MEAN_POOLED:
        files += [*_TOKEN_SETTINGS, "tokenizer.json"]
    elif handler_for(kind).modality == "text":
        files += _TOKEN_SETTINGS + _POOLING_SETTINGS
        for module in read_settings(folder / "modules.json"):
            if module["path"] and not module["type"].endswith("Normalize"):
                files.append(f"{module['path']}/config.json")
            if module["type"].endswith("Dense"):
                files.append(f"{module['path']}/model.safetensors")
    elif "text_config" in read_settings(folder / "config.json"):
        files += ["tokenizer.json", "tokenizer_config.json"]
    return files


def _download(kind: Kind, name: str, revision: str | None, announce: Announce | None) -> Path:
    import huggingface_hub as hub
    from huggingface_hub import errors

    try:
        listing = hub.model_info(name, revision=revision, files_metadata=True, timeout=60)
        sizes = {f.rfilename: f.size for f in listing.siblings or ()}
        wanted = list(filter(_WANTED.fullmatch, sizes))
        _check_files(kind, name, list(map(Path, wanted)))
        known = functools.partial(hub.try_to_load_from_cache, name, revision=listing.sha)
        if absent := [file for file in wanted if not known(file)]:
            # Mirrors of the hub may list no sizes.
            url = functools.partial(hub.hf_hub_url, name, revision=revision)
            size = sum(sizes[f] or hub.get_hf_file_metadata(url(f)).size or 0 for f in absent)
            amount = f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(1, size / 1e6):.0f} MB"
            (announce or _to_standard_error)(f"Downloading {name} ({amount})")
        folder = Path(hub.snapshot_download(name, revision=revision, allow_patterns=wanted))
        if lost := [file for file in wanted if not (folder / file).exists()]:
            raise ConnectionError(f"{lost[0]} did not arrive")
    except InputError:
        raise
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise InputError(
            f"the model {name} is neither a folder nor open to you on the Hugging Face hub: "
            "check its name, or set HF_TOKEN if it is private"
        ) from error
    except Exception as error:  # The hub passes on its HTTP client's errors, whichever that is.
        cause = re.split(r"\. | for url", reason_for(error.__cause__ or error))[0]
        raise InputError(
            f"the model {name} is not all on this machine and cannot be downloaded ({cause}): "
            "go online once, or name another model, or a folder that holds one, with --model"
        ) from error
    for file in set(_expected_files(kind, name, folder)) - set(wanted):
        mark = folder.parent.parent / ".no_exist" / folder.name / file  # The hub's own convention.
        with suppress(OSError):
            if ".." not in Path(file).parts and not Path(file).is_absolute():
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.touch()
    return folder


def _to_standard_error(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
