"""Encoders for the default models, which spare a command the seconds of importing Transformers."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from farsighted.media import model_names
from farsighted.media.encoders import networks
from farsighted.media.encoders.base import Encoder, PictureEncoder, TextEncoder, as_caption, prefix
from farsighted.media.encoders.precision import is_int8_quicker
from farsighted.media.items import Modality
from farsighted.media.model_files import read_settings


def load_default(folder: Path, name: str, modality: Modality, phrases: bool) -> Any:
    """The encoder, or None if this is not a default model."""
    if modality == "text":
        return _MeanPooled(folder, name) if name in model_names.MEAN_POOLED else None
    if name == model_names.SIGLIP2 and phrases:
        return _Captions(folder)
    return _Pictures(folder, name) if name in (model_names.DINOV2, model_names.SIGLIP2) else None


class _Pictures(PictureEncoder):
    def __init__(self, folder: Path, name: str) -> None:
        super().__init__()
        settings = read_settings(folder / "preprocessor_config.json")
        # Squeezed, not cropped: what is to be labelled may stand at the edge of the frame.
        self.size = settings.get("crop_size", settings["size"])["height"]
        self._resizing = (self.size, self.size), settings["resample"]
        mean, spread = np.reshape([settings["image_mean"], settings["image_std"]], (2, 3, 1, 1))
        self._set_scaling(settings["rescale_factor"] / spread, -mean / spread)
        is_quantised = is_int8_quicker()
        if is_quantised:
            self._dtype, self._cpu_batch = torch.float32, 4
        weights = networks.Weights(folder, self.device, self._dtype)
        if name == model_names.DINOV2:
            self._network: Any = networks.Dinov2(weights, is_quantised, self.size)
        else:
            self._network = networks.SiglipVision(weights, is_quantised, self.device == "cpu")

    def _forward(self, **inputs: Any) -> Any:
        return self._network(inputs["pixel_values"])


class _Captions(Encoder):
    """SigLIP was trained on text padded to full length, with no mask."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._network = networks.SiglipText(networks.Weights(folder, self.device, self._dtype))
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(self._network.length)
        self._tokenizer.enable_padding(length=self._network.length)

    def __call__(self, phrases: list[str]) -> np.ndarray:
        encodings = self._tokenizer.encode_batch_fast(list(map(as_caption, phrases)))
        return self._run(functools.partial(self._network, np.array([e.ids for e in encodings])))


class _MeanPooled(TextEncoder):
    def __init__(self, folder: Path, name: str) -> None:
        super().__init__()
        self._network = networks.Bert(networks.Weights(folder, self.device, self._dtype))
        limit = read_settings(folder / "sentence_bert_config.json")["max_seq_length"]
        self._prepare(Tokenizer.from_file(str(folder / "tokenizer.json")), limit, prefix(name))

    def _encode(self, windows: list[str]) -> np.ndarray:
        encodings = self._tokenizer.encode_batch_fast([self._prompt + w.strip() for w in windows])
        tokens = [each.ids[:-1][: self._limit - 1] + each.ids[-1:] for each in encodings]
        lengths = np.array([len(ids) for ids in tokens])
        mask = np.arange(lengths.max()) < lengths[:, None]
        padded = np.zeros(mask.shape, np.int64)
        padded[mask] = np.concatenate(tokens)
        return self._run(functools.partial(self._network, padded), mask=mask)
