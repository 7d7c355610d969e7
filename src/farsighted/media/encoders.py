"""Running Transformers models on pixels and on text. Only embedding processes import this."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from farsighted.media.hardware import best_precision

_CHARACTERS_A_TOKEN = 16  # Generous: text past this is cut before it is tokenised.


class _Encoder:
    """A model that many threads may call."""

    def __init__(self, folder: Path, device: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._device = device
        self._dtype = best_precision(device)
        model, report = transformers.AutoModel.from_pretrained(
            folder,
            dtype=self._dtype,
            # PyTorch's fused attention is the slower one in bfloat16 on a CPU.
            attn_implementation="eager" if self._dtype == torch.bfloat16 else None,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        self._model = model.to(device).eval()
        # Transformers fills missing weights at random. Classifiers often lack only the pooler.
        self._has_pooler = not report["missing_keys"]
        if any("pooler" not in key for key in report["missing_keys"]):
            raise ValueError("some of its weights are missing")
        # Every thread that touches a GPU pays to set it up, so one thread does it for all.
        self._gpu_thread = None if device == "cpu" else ThreadPoolExecutor(1)
        torch.backends.cuda.enable_cudnn_sdp(False)  # It plans afresh for each shape of batch.

    def _run(self, forward: Callable[..., Any], *arrays: np.ndarray) -> np.ndarray:
        def run() -> np.ndarray:
            with torch.inference_mode():
                inputs = (torch.from_numpy(array).to(self._device) for array in arrays)
                return forward(*inputs).float().cpu().numpy()

        return self._gpu_thread.submit(run).result() if self._gpu_thread else run()


class ImageEncoder(_Encoder):
    """Turns square pictures, ``size`` pixels a side, into vectors."""

    def __init__(self, folder: Path, device: str) -> None:
        super().__init__(folder, device)
        settings = _settings(folder / "preprocessor_config.json")
        size = settings.get("do_center_crop", True) and settings.get("crop_size")
        size = size or settings.get("size", 224)
        self.size: int = min(filter(None, size.values())) if isinstance(size, dict) else size
        is_normalised = settings.get("do_normalize", True)
        self._mean, self._spread = (
            255 * torch.tensor(value, device=device).reshape(-1, 1, 1)
            for value in (
                settings.get("image_mean", 0.5) if is_normalised else 0.0,
                settings.get("image_std", 0.5) if is_normalised else 1.0,
            )
        )

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """Embed 8-bit pictures of shape (pictures, size, size, 3)."""
        # Small batches stay in a CPU's cache.
        step = 2 if self._device == "cpu" else len(pixels)
        batches = (pixels[first : first + step] for first in range(0, len(pixels), step))
        return np.concatenate([self._run(self._forward, batch) for batch in batches])

    def _forward(self, pixels: Any) -> Any:
        batch = ((pixels.permute(0, 3, 1, 2) - self._mean) / self._spread).to(self._dtype)
        output = getattr(self._model, "get_image_features", self._model)(pixel_values=batch)
        if torch.is_tensor(output):
            return output
        if self._has_pooler and getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        return states[:, 0] if states.ndim == 3 else states.mean((2, 3))


class TextEncoder(_Encoder):
    """Turns texts into vectors, pooled as the model's Sentence Transformers settings say."""

    def __init__(self, folder: Path, device: str) -> None:
        super().__init__(folder, device)
        if self._model.config.is_encoder_decoder:
            self._model = self._model.get_encoder()
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        stated = _settings(folder / "sentence_bert_config.json").get("max_seq_length")
        positions = getattr(self._model.config, "max_position_embeddings", 512)
        self._max_tokens = stated or min(tokenizer.model_max_length, positions, 512)
        self._padding = tokenizer.pad_token_id or 0
        self._tokenizer = tokenizer.backend_tokenizer  # Unlike its wrapper, safe in threads.
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._max_tokens)
        self._pooling = _settings(folder / "1_Pooling" / "config.json")
        self._batch_tokens = 1024 if device == "cpu" else 65536

    def head(self, text: str) -> str:
        """As much of a text as the model might read."""
        return text.lstrip()[: self._max_tokens * _CHARACTERS_A_TOKEN]

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Embed texts in batches of like length, so that little of the work is padding."""
        texts = [text.encode(errors="replace").decode() for text in texts]
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts)]
        order = np.argsort([-len(ids) for ids in tokens], kind="stable")
        batches, done = [], 0
        while done < len(order):
            count = max(1, self._batch_tokens // len(tokens[order[done]]))
            batches.append(self._encode([tokens[row] for row in order[done : done + count]]))
            done += count
        return np.concatenate(batches)[np.argsort(order)]

    def _encode(self, tokens: list[list[int]]) -> np.ndarray:
        lengths = np.array([len(ids) for ids in tokens])
        is_token = np.arange(lengths.max()) < lengths[:, None]
        padded = np.full(is_token.shape, self._padding, dtype=np.int64)
        padded[is_token] = np.concatenate(tokens)
        return self._run(self._forward, padded, is_token)

    def _forward(self, ids: Any, mask: Any) -> Any:
        states = self._model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        if self._pooling.get("pooling_mode_cls_token"):
            return states[:, 0]
        if self._pooling.get("pooling_mode_lasttoken"):
            return states[torch.arange(len(states)), mask.sum(1) - 1]
        return (states.float() * mask[..., None]).sum(1)


def _settings(file: Path) -> dict[str, Any]:
    return json.loads(file.read_bytes()) if file.exists() else {}
