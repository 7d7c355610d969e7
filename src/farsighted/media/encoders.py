"""Running models on pixels and on text. Only embedding processes import this."""

import functools
import itertools
import math
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from farsighted.errors import FarsightedError, InputError
from farsighted.media import model_names, motion
from farsighted.media.files import reason_for
from farsighted.media.items import Kind
from farsighted.media.kinds import handler_for
from farsighted.media.model_files import has_text_side, model_folder, read_settings
from farsighted.media.model_names import ModelSpec
from farsighted.media.precision import best_device, best_float, is_int8_quicker, quantise_siglip
from farsighted.vectors import unit_rows

MAX_CHARACTERS = 100_000

_EXCERPTS = 50
# E5 (Wang et al. 2022) was trained with a prefix that its files do not record.
_NEEDS_QUERY_PREFIX = re.compile(r"(^|[/\\])(multilingual-)?e5-(small|base|large)(-v2)?$")


def load_encoder(kind: Kind, model: ModelSpec, phrases: bool) -> Callable[[list], np.ndarray]:
    """What turns the contents of decoded items, or else phrases, into a model's vectors."""
    folder = model_folder(kind, model.name, model.revision)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)
    torch.backends.cuda.enable_cudnn_sdp(False)  # It plans afresh for each shape of batch.
    try:
        if handler_for(kind).modality == "text":
            encoder = _MeanPooled if model.name in model_names.MEAN_POOLED else _SentenceTransformer
            return encoder(folder, model.name, phrases)
        if phrases and not has_text_side(folder):
            raise InputError(
                f"{model.name} cannot embed words: add one that can, such as {model_names.SIGLIP2}"
            )
        return _CaptionEncoder(folder) if phrases else _PictureEncoder(folder, model.name)
    except FarsightedError:
        raise
    except Exception as error:  # Transformers has no one type for a model that it cannot load.
        raise InputError(
            f"cannot load the model {model.name} ({reason_for(error)[:200]}): "
            "download it again, or choose another"
        ) from error


@functools.cache
def _gpu_thread() -> ThreadPoolExecutor:
    """Every thread that touches a GPU pays to set it up, so one thread does it for all."""
    return ThreadPoolExecutor(1)


class _Encoder:
    """A model that many threads may call."""

    def __init__(self) -> None:
        self.device, self._dtype = best_device(), best_float()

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

    def _run(self, forward: Callable[..., Any], **inputs: Any) -> np.ndarray:
        def run() -> np.ndarray:
            with torch.inference_mode():
                return (
                    forward(**{k: self._place(v) for k, v in inputs.items()}).float().cpu().numpy()
                )

        return run() if self.device == "cpu" else _gpu_thread().submit(run).result()

    def _place(self, values: Any) -> Any:
        tensor = torch.as_tensor(values, device=self.device)
        return tensor.to(self._dtype) if tensor.is_floating_point() else tensor

    def _pooled(self, output: Any) -> Any:
        if torch.is_tensor(output):
            return output
        if self._has_pooler and getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        return states[:, 0] if states.ndim == 3 else states.mean((2, 3))


def _model_type(folder: Path) -> str:
    return read_settings(folder / "config.json").get("model_type", "")


class _PictureEncoder(_Encoder):
    """Embeds images and videos, prepared by the model's own image processor."""

    def __init__(self, folder: Path, name: str) -> None:
        super().__init__()
        family = _model_type(folder)
        # Only for the model whose 8-bit vectors are tested against the exact ones.
        is_quantised = name == model_names.SIGLIP2 and is_int8_quicker()
        self._dtype = torch.float32 if is_quantised else self._dtype
        # Most of SigLIP's weights are for text.
        self._load(
            folder, transformers.SiglipVisionModel if family == "siglip" else transformers.AutoModel
        )
        if is_quantised:
            quantise_siglip(self._model)
        processor = transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        if family.startswith("dinov2") and processor.do_center_crop:
            # Squeezed, not cropped: what is to be labelled may stand at the edge of the frame.
            processor.size, processor.do_center_crop = processor.crop_size, False
        self._processor = processor
        sides = dict(getattr(processor, "size", None) or {})
        self.size = max(
            [side for key, side in sides.items() if side and "long" not in key] or [448]
        )
        self._shape: Any = sides.get("width"), sides.get("height")
        self._scaling = self._plain_scaling()

    def __call__(self, items: list[list[Image.Image]]) -> np.ndarray:
        shots = [motion.shots_of(self._fit(pictures)) for pictures in items]
        pictures = [picture for each in shots for picture in each.pixels]
        if self._scaling is None:
            inputs = (self._processor(Image.fromarray(p), return_tensors="pt") for p in pictures)
            seen = [self._run(self._forward, **each) for each in inputs]
        else:
            step = 2 if self.device == "cpu" else len(pictures)  # Two stay in a CPU's cache.
            batches = (np.stack(pictures[at : at + step]) for at in range(0, len(pictures), step))
            seen = [self._run(self._scale_and_forward, pixels=batch) for batch in batches]
        ends = np.cumsum([len(each.pixels) for each in shots])
        return np.stack(list(map(motion.combine, shots, np.split(np.concatenate(seen), ends[:-1]))))

    def _fit(self, pictures: list[Image.Image]) -> np.ndarray:
        """At the model's size, or else, for its processor, at their own."""
        resizing = (self._shape, self._processor.resample) if self._scaling is not None else ()
        return np.array([each.resize(*resizing or [pictures[0].size]) for each in pictures])

    def _plain_scaling(self) -> Any:
        """The gain and offset of each channel, if a trial shows that the processor does no more."""
        if not all(self._shape) or not hasattr(self._processor, "resample"):
            return None
        noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8))
        noise = noise.resize((2 * self._shape[0], self._shape[1] + 7))
        flat = [Image.new("RGB", self._shape, colour) for colour in ("black", "white")]
        outputs = [self._processor(picture, return_tensors="pt") for picture in (*flat, noise)]
        black, white, expected = (output["pixel_values"][0].numpy() for output in outputs)
        gain, offset = (white - black)[:, :1, :1] / 255, black[:, :1, :1]
        pixels = np.asarray(noise.resize(self._shape, self._processor.resample)).transpose(2, 0, 1)
        if len(outputs[0]) > 1 or pixels.shape != expected.shape:
            return None
        if np.abs((expected - offset) / gain - pixels).max() > 2.5:  # Backends round differently.
            return None
        return torch.tensor(np.stack([gain, offset]), dtype=torch.float32, device=self.device)

    def _scale_and_forward(self, pixels: Any) -> Any:
        gain, offset = self._scaling
        return self._forward(pixel_values=self._place(pixels.permute(0, 3, 1, 2) * gain + offset))

    def _forward(self, **inputs: Any) -> Any:
        return self._pooled(getattr(self._model, "get_image_features", self._model)(**inputs))


class _CaptionEncoder(_Encoder):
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
        # SigLIP was trained on lower case, padded to full length, with no mask.
        self._is_siglip = family.startswith("siglip")

    def __call__(self, phrases: list[str]) -> np.ndarray:
        with self._tokenizing:
            inputs = self._tokenizer(
                [_valid(phrase[:4096]).lower() for phrase in phrases],
                padding="max_length" if self._is_siglip else True,
                truncation=True,
                max_length=self._length,
                return_attention_mask=not self._is_siglip,
                return_tensors="pt",
            )
        forward = getattr(self._model, "get_text_features", self._model)
        return self._run(lambda **tokens: self._pooled(forward(**tokens)), **inputs)


class _TextEncoder(_Encoder):
    """Embeds a text as the mean of its windows, each as long as the model reads at most."""

    def _prepare(self, tokenizer: Any, limit: int, prompt: str) -> None:
        # A copy of the tokeniser proper, which unlike its wrapper is safe in threads.
        self._tokenizer = type(tokenizer).from_str(tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._limit, self._prompt = limit, prompt
        self._room = max(1, limit - len(self._tokenizer.encode(prompt.strip())))

    def __call__(self, texts: list[str]) -> np.ndarray:
        cut = [self._windows(_valid(_excerpts(text))) for text in texts]
        windows, lengths = zip(*itertools.chain.from_iterable(cut), strict=True)
        # Batches of like length, so that little of the work is padding.
        order = np.argsort(-np.array(lengths), kind="stable")
        budget = 1024 if self.device == "cpu" else 65536
        batches, done = [], 0
        while done < len(order):
            count = max(1, budget // (lengths[order[done]] + 2))
            batches.append(self._encode([windows[row] for row in order[done : done + count]]))
            done += count
        vectors = unit_rows(np.concatenate(batches)[np.argsort(order)])
        return np.add.reduceat(vectors, np.cumsum([0, *map(len, cut[:-1])]))

    def _windows(self, text: str) -> list[tuple[str, int]]:
        """Parts of nearly equal length, and their tokens."""
        tokens = self._tokenizer.encode(text, add_special_tokens=False)
        if len(tokens) <= self._room:
            return [(text, len(tokens))]
        # A word that is cut in two may take more tokens than it did, so leave some room.
        count = math.ceil(len(tokens) / (0.97 * self._room))
        offsets = tokens.offsets
        starts = [offsets[len(tokens) * number // count][0] for number in range(1, count)]
        edges = itertools.pairwise([0, *starts, len(text)])
        return [(text[start:end], len(tokens) // count) for start, end in edges]

    def _encode(self, windows: list[str]) -> np.ndarray:
        raise NotImplementedError


class _MeanPooled(_TextEncoder):
    def __init__(self, folder: Path, name: str, phrases: bool) -> None:
        super().__init__()
        self._load(folder)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        limit = read_settings(folder / "sentence_bert_config.json")["max_seq_length"]
        self._prepare(tokenizer.backend_tokenizer, limit, _prefix(name))

    def _encode(self, windows: list[str]) -> np.ndarray:
        encodings = self._tokenizer.encode_batch_fast([self._prompt + w.strip() for w in windows])
        tokens = [each.ids[:-1][: self._limit - 1] + each.ids[-1:] for each in encodings]
        lengths = np.array([len(ids) for ids in tokens])
        mask = np.arange(lengths.max()) < lengths[:, None]
        padded = np.zeros(mask.shape, np.int64)
        padded[mask] = np.concatenate(tokens)
        return self._run(self._forward, ids=padded, mask=mask)

    def _forward(self, ids: Any, mask: Any) -> Any:
        states = self._model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        return (states.float() * mask[..., None]).sum(1)


class _SentenceTransformer(_TextEncoder):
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
        prompt = next(filter(None, prompts), _prefix(name))
        self._prepare(model.tokenizer.backend_tokenizer, min(model.max_seq_length, 8192), prompt)
        self._encode(["A first call settles the tokeniser, which threads may then share."])

    def _encode(self, windows: list[str]) -> np.ndarray:
        settings = {"batch_size": len(windows), "convert_to_tensor": True}
        return self._run(lambda: self._model.encode(windows, prompt=self._prompt, **settings))


def _prefix(name: str) -> str:
    return "query: " if _NEEDS_QUERY_PREFIX.search(name) else ""


def _excerpts(text: str) -> str:
    """A text, or past the limit, evenly spaced parts of it from its start to its end."""
    if len(text) <= MAX_CHARACTERS:
        return text
    length = MAX_CHARACTERS // _EXCERPTS
    starts = np.linspace(0, len(text) - length, _EXCERPTS).astype(int)
    return " ".join(text[start : start + length] for start in starts)


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()  # Tokenisers refuse lone surrogates.
