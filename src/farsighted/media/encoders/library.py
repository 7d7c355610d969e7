"""Encoders for any other model, which Transformers or Sentence Transformers runs."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from farsighted.media.encoders.base import Encoder, PictureEncoder, TextEncoder, as_caption, prefix
from farsighted.media.items import Modality
from farsighted.media.model_files import read_settings


def load_other(folder: Path, name: str, modality: Modality, phrases: bool) -> Any:
    """The encoder of a model's items, or of phrases."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if modality == "text":
        return _SentenceTransformer(folder, name, phrases)
    return _Captions(folder) if phrases else _Pictures(folder)


class _Pretrained(Encoder):
    def _settings(self) -> dict[str, Any]:
        # PyTorch's fused attention is the slower one in bfloat16 on a CPU.
        attention = "eager" if self._dtype == torch.bfloat16 else None
        return {"dtype": self._dtype, "attn_implementation": attention, "use_safetensors": True}

    def _load(self, folder: Path, architecture: Any = transformers.AutoModel) -> None:
        model, report = architecture.from_pretrained(
            folder, trust_remote_code=False, output_loading_info=True, **self._settings()
        )
        self._model = model.to(self.device).eval()
        # Transformers fills missing weights at random. A pooler or a decoder can be spared.
        self._has_pooler = not report["missing_keys"]
        if not all("pooler" in key or "decoder" in key for key in report["missing_keys"]):
            raise ValueError("some of its weights are missing")

    def _pooled(self, output: Any) -> Any:
        if torch.is_tensor(output):
            return output
        if self._has_pooler and getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        return states[:, 0] if states.ndim == 3 else states.mean((2, 3))


def _model_type(folder: Path) -> str:
    return read_settings(folder / "config.json").get("model_type", "")


class _Pictures(PictureEncoder, _Pretrained):
    """Pictures are prepared by the model's own image processor."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        family = _model_type(folder)
        # Most of SigLIP's weights are for text.
        self._load(
            folder, transformers.SiglipVisionModel if family == "siglip" else transformers.AutoModel
        )
        processor = transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        if family.startswith("dinov2") and processor.do_center_crop:
            # Squeezed, not cropped: what is to be labelled may stand at the edge of the frame.
            processor.size, processor.do_center_crop = processor.crop_size, False
        self._processor = processor
        sides = dict(getattr(processor, "size", None) or {})
        self.size = max(
            [side for key, side in sides.items() if side and "long" not in key] or [448]
        )
        shape = sides.get("width"), sides.get("height")
        if scaling := self._plain_scaling(shape):
            self._resizing = shape, processor.resample
            self._set_scaling(*scaling)

    def _see(self, pictures: list[np.ndarray]) -> list[np.ndarray]:
        if self._resizing:
            return super()._see(pictures)
        inputs = (self._processor(Image.fromarray(p), return_tensors="pt") for p in pictures)
        return [self._run(self._forward, **each) for each in inputs]

    def _plain_scaling(self, shape: Any) -> Any:
        """The gain and offset of each channel, if a trial shows that the processor does no more."""
        if not all(shape) or not hasattr(self._processor, "resample"):
            return None
        noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8))
        noise = noise.resize((2 * shape[0], shape[1] + 7))
        flat = [Image.new("RGB", shape, colour) for colour in ("black", "white")]
        outputs = [self._processor(picture, return_tensors="pt") for picture in (*flat, noise)]
        black, white, expected = (output["pixel_values"][0].numpy() for output in outputs)
        gain, offset = (white - black)[:, :1, :1] / 255, black[:, :1, :1]
        pixels = np.asarray(noise.resize(shape, self._processor.resample)).transpose(2, 0, 1)
        if len(outputs[0]) > 1 or pixels.shape != expected.shape:
            return None
        if np.abs((expected - offset) / gain - pixels).max() > 2.5:  # Backends round differently.
            return None
        return gain, offset

    def _forward(self, **inputs: Any) -> Any:
        return self._pooled(getattr(self._model, "get_image_features", self._model)(**inputs))


class _Captions(_Pretrained):
    """Embeds phrases with the text side of a picture model."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        family = _model_type(folder)
        self._load(
            folder, transformers.SiglipTextModel if family == "siglip" else transformers.AutoModel
        )
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(
            folder, trust_remote_code=False
        )
        self._tokenizing = threading.Lock()
        self._length = self._model.config.get_text_config().max_position_embeddings
        # SigLIP was trained on text padded to full length, with no mask.
        self._is_siglip = family.startswith("siglip")

    def __call__(self, phrases: list[str]) -> np.ndarray:
        with self._tokenizing:
            inputs = self._tokenizer(
                list(map(as_caption, phrases)),
                padding="max_length" if self._is_siglip else True,
                truncation=True,
                max_length=self._length,
                return_attention_mask=not self._is_siglip,
                return_tensors="pt",
            )
        forward = getattr(self._model, "get_text_features", self._model)
        return self._run(lambda **tokens: self._pooled(forward(**tokens)), **inputs)


class _SentenceTransformer(TextEncoder, _Pretrained):
    """Any text model, with the pooling, dense layers and prompts that its files give."""

    def __init__(self, folder: Path, name: str, phrases: bool) -> None:
        from sentence_transformers import SentenceTransformer

        super().__init__()
        for module in read_settings(folder / "modules.json"):
            if not module["type"].startswith("sentence_transformers."):
                raise ValueError("it needs code of its own, which is never run")
        self._load(folder)  # Only to check its weights, which Sentence Transformers does not.
        model: Any = SentenceTransformer(
            str(folder), device=self.device, local_files_only=True, model_kwargs=self._settings()
        ).to(self._dtype)
        self._model = model
        prompts: list[Any] = [
            phrases and model.prompts.get("query"),
            model.prompts.get(model.default_prompt_name),
        ]
        prompt = next(filter(None, prompts), prefix(name))
        self._prepare(model.tokenizer.backend_tokenizer, min(model.max_seq_length, 8192), prompt)
        self._encode(["A first call settles the tokeniser, which threads may then share."])

    def _encode(self, windows: list[str]) -> np.ndarray:
        settings = {"batch_size": len(windows), "convert_to_tensor": True}
        return self._run(lambda: self._model.encode(windows, prompt=self._prompt, **settings))
