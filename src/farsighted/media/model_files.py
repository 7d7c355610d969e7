"""Finding an embedding model's files, in a folder or on the Hugging Face hub."""

from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import xxhash

from farsighted.errors import InputError, MissingExtraError
from farsighted.media.files import content_hash, reason_for
from farsighted.media.kinds import Kind

DEFAULT_MODELS: dict[Kind, str] = {
    "image": "facebook/dinov2-small",
    "video": "facebook/dinov2-small",
    "text": "sentence-transformers/all-MiniLM-L6-v2",
}

# Weights come as safetensors only: the other formats are pickles, which can run code.
_WEIGHTS = "model*.safetensors"
_WANTED_FILES = ["*.json", "*.txt", "*.model", _WEIGHTS]
_IMAGE_SETTINGS = ["preprocessor_config.json"]
_VOCABULARIES = ["tokenizer.json", "vocab.txt", "vocab.json", "*.model"]


class ModelSpec(NamedTuple):
    """A hub name and its commit, or a folder's absolute path and a hash of its weights."""

    name: str
    revision: str


def resolve_model(kind: Kind, name: str | None = None, revision: str | None = None) -> ModelSpec:
    """Pin down the model for a kind of item, downloading it only if it is not yet here."""
    name = name or DEFAULT_MODELS[kind]
    folder = model_folder(kind, name, revision)
    if not _is_local(name):
        return ModelSpec(name, folder.name)
    hashes = "".join(content_hash(file) for file in sorted(folder.glob(_WEIGHTS)))
    found = xxhash.xxh3_128_hexdigest(hashes.encode())
    if revision not in (None, found):
        raise InputError(
            f"the model in {folder} has changed since it embedded these items: "
            "put the earlier one back, or start a new project"
        )
    return ModelSpec(str(folder), found)


def model_folder(kind: Kind, name: str, revision: str | None) -> Path:
    """The folder on this machine that holds a model fit for ``kind``."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise MissingExtraError(f"embedding {kind}s", "embed")
    folder = Path(name).expanduser().resolve() if _is_local(name) else _fetch(kind, name, revision)
    if not folder.is_dir():
        raise InputError(f"there is no model folder {name}: check the path")
    if lack := _what_is_missing(folder, kind):
        raise InputError(
            f"the model {name} cannot embed {kind}s, as it has no {lack}: "
            f"choose a Transformers model such as {DEFAULT_MODELS[kind]}"
        )
    return folder


def _is_local(name: str) -> bool:
    return name.startswith((".", "~")) or Path(name).is_absolute() or Path(name).is_dir()


def _what_is_missing(folder: Path, kind: Kind) -> str | None:
    for choices in (
        ["config.json"],
        [_WEIGHTS],
        _VOCABULARIES if kind == "text" else _IMAGE_SETTINGS,
    ):
        if not any(any(folder.glob(pattern)) for pattern in choices):
            return choices[0].replace("*", "")
    return None


def _fetch(kind: Kind, name: str, revision: str | None) -> Path:
    from huggingface_hub import errors, snapshot_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(cached, str) and not _what_is_missing(Path(cached).parent, kind):
            return Path(cached).parent
        return Path(snapshot_download(name, revision=revision, allow_patterns=_WANTED_FILES))
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise InputError(
            f"the model {name} is neither a folder nor open to you on the Hugging Face hub: "
            "check its name, or set HF_TOKEN if it is private"
        ) from error
    except Exception as error:  # The hub passes on its HTTP client's errors, whichever that is.
        cause = reason_for(error.__cause__ or error).split(". ")[0]
        raise InputError(
            f"the model {name} is not on this machine and cannot be downloaded ({cause}): "
            "go online once, or give a folder that holds it with --model"
        ) from error
