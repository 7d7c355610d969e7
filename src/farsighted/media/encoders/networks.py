"""The default models' forward passes, in plain PyTorch, from their published weights."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional

from farsighted.media.encoders.merging import merge_tokens
from farsighted.media.encoders.precision import Int8Linear
from farsighted.media.model_files import read_settings

Layer = Callable[[Any], Any]

_SIGLIP_HEADS = 12  # Its files leave this to a default.
# Of 196 tokens. Merging earlier, or further, is quicker but costs accuracy.
_MERGING_BLOCK, _TOKENS_KEPT = 7, 128


class Weights:
    """A model's file, mapped into memory, so that what is not used is never read."""

    def __init__(self, folder: Path, device: str, dtype: Any) -> None:
        self.config = read_settings(folder / "config.json")
        self.stored = load_file(folder / "model.safetensors")
        self._device, self._dtype = device, dtype

    def __getitem__(self, name: str) -> Any:
        return self.place(self.stored[name])

    def place(self, tensor: Any) -> Any:
        return tensor.to(self._device, self._dtype)

    def blocks(self, prefix: str) -> list[str]:
        """The prefixes of the numbered blocks."""
        numbers = {
            n.removeprefix(prefix).split(".")[0] for n in self.stored if n.startswith(prefix)
        }
        return [f"{prefix}{number}." for number in range(len(numbers))]

    def linear(self, *names: str, is_quantised: bool = False, follows_gelu: bool = False) -> Layer:
        """Several layers become one, with their outputs side by side."""
        parts = ([self[f"{name}.{part}"] for name in names] for part in ("weight", "bias"))
        weight, bias = (torch.cat(each) if len(each) > 1 else each[0] for each in parts)
        weight = weight.flatten(1)
        if is_quantised:
            return Int8Linear(weight, bias, follows_gelu)
        return lambda x: functional.linear(x, weight, bias)

    def norm(self, name: str) -> Layer:
        gain, bias = self[f"{name}.weight"], self[f"{name}.bias"]
        epsilon = self.config.get("layer_norm_eps", 1e-6)
        return lambda x: functional.layer_norm(x, gain.shape, gain, bias, epsilon)

    def table(self, name: str) -> Callable[[np.ndarray], Any]:
        """A vocabulary is most of a text model, so only the rows asked for are converted."""
        rows = self.stored[f"{name}.weight"]
        return lambda ids: self.place(rows[torch.from_numpy(ids)])


class _Names(NamedTuple):
    """What a family of models calls the layers of a block."""

    norms: tuple[str, str]
    projections: tuple[str, str, str]
    output: str
    feed_forward: tuple[str, str] = ("mlp.fc1", "mlp.fc2")


_DINOV2 = _Names(
    ("norm1", "norm2"),
    ("attention.attention.query", "attention.attention.key", "attention.attention.value"),
    "attention.output.dense",
)
_SIGLIP = _Names(
    ("layer_norm1", "layer_norm2"),
    ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "self_attn.out_proj",
)
_BERT = _Names(
    ("attention.output.LayerNorm", "output.LayerNorm"),
    ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention.output.dense",
    ("intermediate.dense", "output.dense"),
)


class _Block(NamedTuple):
    heads: int
    first_norm: Layer
    project: Layer  # To queries, keys and values.
    output: Layer
    second_norm: Layer
    expand: Layer
    contract: Layer

    @classmethod
    def load(
        cls, weights: Weights, at: str, names: _Names, heads: int, is_quantised: bool = False
    ) -> Self:
        linear = functools.partial(weights.linear, is_quantised=is_quantised)
        return cls(
            heads,
            weights.norm(at + names.norms[0]),
            linear(*(at + name for name in names.projections)),
            linear(at + names.output),
            weights.norm(at + names.norms[1]),
            linear(at + names.feed_forward[0]),
            linear(at + names.feed_forward[1], follows_gelu=True),
        )

    def attend(self, states: Any, bias: Any = None, wanted: slice = slice(None)) -> Any:
        """``bias`` is added to the scores for each token."""
        parts = self.project(states).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        queries, keys, values = parts[0, :, :, wanted], parts[1], parts[2]
        bias = None if bias is None else bias[:, None, None]
        if states.dtype == torch.bfloat16:  # Here PyTorch's fused attention is the slower one.
            scores = (queries * keys.shape[-1] ** -0.5) @ keys.mT
            mixed = (scores if bias is None else scores + bias).softmax(-1) @ values
        else:
            mixed = functional.scaled_dot_product_attention(queries, keys, values, bias)
        return self.output(mixed.transpose(1, 2).flatten(2))

    def feed_forward(self, states: Any) -> Any:
        # SigLIP was trained with GELU's approximation by tanh, which on a CPU is far slower.
        return self.contract(torch.ops.aten.gelu_(self.expand(states)))


class Dinov2:
    """DINOv2 (Oquab et al. 2023), for square pictures ``size`` pixels a side."""

    def __init__(self, weights: Weights, is_quantised: bool, size: int) -> None:
        self._patch = weights.config["patch_size"]
        self._embed = weights.linear("embeddings.patch_embeddings.projection")
        positions = weights.stored["embeddings.position_embeddings"]
        self._first = weights.place(weights.stored["embeddings.cls_token"] + positions[:, :1])
        grid = positions[:, 1:].mT.unflatten(2, (weights.config["image_size"] // self._patch, -1))
        grid = functional.interpolate(grid, size // self._patch, mode="bicubic")
        self._positions = weights.place(grid.flatten(2).mT.contiguous())
        heads = weights.config["num_attention_heads"]
        self._blocks = [
            (
                # Rounding the first block would do as much harm as rounding all the others.
                _Block.load(weights, at, _DINOV2, heads, is_quantised and number > 0),
                weights[at + "layer_scale1.lambda1"],
                weights[at + "layer_scale2.lambda1"],
            )
            for number, at in enumerate(weights.blocks("encoder.layer."))
        ]
        self._norm = weights.norm("layernorm")

    def __call__(self, pixels: Any) -> Any:
        states = self._embed(_patches(pixels, self._patch)) + self._positions
        states = torch.cat([self._first.expand(len(states), -1, -1), states], 1)
        for number, (block, first_scale, second_scale) in enumerate(self._blocks, 1):
            # Only the class token is read from the last block.
            wanted = slice(1 if number == len(self._blocks) else None)
            attended = block.attend(block.first_norm(states), wanted=wanted)
            states = states[:, wanted].addcmul(attended, first_scale)
            states.addcmul_(block.feed_forward(block.second_norm(states)), second_scale)
        return self._norm(states[:, 0])


class SiglipVision:
    """The picture side of SigLIP 2 base (Tschannen et al. 2025)."""

    def __init__(self, weights: Weights, is_quantised: bool, merges: bool) -> None:
        self._embed = weights.linear("vision_model.embeddings.patch_embedding")
        self._patch = weights.stored["vision_model.embeddings.patch_embedding.weight"].shape[-1]
        self._positions = weights["vision_model.embeddings.position_embedding.weight"]
        self._blocks = _siglip_blocks(weights, "vision_model", is_quantised)
        self._norm = weights.norm("vision_model.post_layernorm")
        self._pool = _AttentionPool(weights, "vision_model.head.")
        self._merges = merges

    def __call__(self, pixels: Any) -> Any:
        states, bias = self._embed(_patches(pixels, self._patch)) + self._positions, None
        for number, block in enumerate(self._blocks):
            states += block.attend(block.first_norm(states), bias)
            if self._merges and number == _MERGING_BLOCK:
                states, sizes = merge_tokens(states, _TOKENS_KEPT)
                bias = sizes.log()  # A token draws the attention of all that it stands for.
            states += block.feed_forward(block.second_norm(states))
        return self._pool(self._norm(states), bias)


class _AttentionPool:
    """Its one query is fixed, so the tokens are scored and mixed without being projected."""

    def __init__(self, weights: Weights, at: str) -> None:
        matrices = weights.stored[at + "attention.in_proj_weight"].unflatten(
            0, (3, _SIGLIP_HEADS, -1)
        )
        biases = weights.stored[at + "attention.in_proj_bias"].view(3, _SIGLIP_HEADS, 1, -1)
        query = weights.stored[at + "probe"] @ matrices[0].mT + biases[0]
        self._scorers = weights.place((query @ matrices[1])[:, 0] * query.shape[-1] ** -0.5)
        self._to_values, self._value_bias = weights.place(matrices[2].mT), weights.place(biases[2])
        self._output = weights.linear(at + "attention.out_proj")
        self._norm = weights.norm(at + "layernorm")
        self._expand, self._contract = (weights.linear(at + n) for n in ("mlp.fc1", "mlp.fc2"))

    def __call__(self, states: Any, bias: Any) -> Any:
        scores = self._scorers @ states.mT
        mixed = (scores if bias is None else scores + bias[:, None]).softmax(-1) @ states
        values = mixed.transpose(0, 1) @ self._to_values + self._value_bias
        pooled = self._output(values.transpose(0, 1).flatten(1))
        return pooled + self._contract(functional.gelu(self._expand(self._norm(pooled))))


class SiglipText:
    """The text side of SigLIP 2 base, which reads exactly ``length`` tokens."""

    def __init__(self, weights: Weights) -> None:
        self._look_up = weights.table("text_model.embeddings.token_embedding")
        self._positions = weights["text_model.embeddings.position_embedding.weight"]
        self._blocks = _siglip_blocks(weights, "text_model", is_quantised=False)
        self._norm = weights.norm("text_model.final_layer_norm")
        self._head = weights.linear("text_model.head")
        self.length = len(self._positions)

    def __call__(self, ids: np.ndarray) -> Any:
        states = self._look_up(ids) + self._positions
        for block in self._blocks:
            states += block.attend(block.first_norm(states))
            states += block.feed_forward(block.second_norm(states))
        return self._head(self._norm(states[:, -1]))


class Bert:
    """BERT (Devlin et al. 2019), summed over the tokens that ``mask`` marks."""

    def __init__(self, weights: Weights) -> None:
        self._look_up = weights.table("embeddings.word_embeddings")
        first_segment = weights["embeddings.token_type_embeddings.weight"][0]
        self._positions = weights["embeddings.position_embeddings.weight"] + first_segment
        self._norm = weights.norm("embeddings.LayerNorm")
        heads, blocks = weights.config["num_attention_heads"], weights.blocks("encoder.layer.")
        self._blocks = [_Block.load(weights, at, _BERT, heads) for at in blocks]

    def __call__(self, ids: np.ndarray, mask: Any) -> Any:
        states = self._norm(self._look_up(ids) + self._positions[: ids.shape[1]])
        bias = mask.to(states.dtype).log()
        for block in self._blocks:
            states = block.first_norm(states + block.attend(states, bias))
            states = block.second_norm(states + block.feed_forward(states))
        return (states.float() * mask[..., None]).sum(1)


def _siglip_blocks(weights: Weights, side: str, is_quantised: bool) -> list[_Block]:
    blocks = weights.blocks(f"{side}.encoder.layers.")
    return [_Block.load(weights, at, _SIGLIP, _SIGLIP_HEADS, is_quantised) for at in blocks]


def _patches(pixels: Any, side: int) -> Any:
    """A row for each square patch, in the order of a convolution's weights."""
    squares = pixels.unfold(2, side, side).unfold(3, side, side)
    return squares.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2)
