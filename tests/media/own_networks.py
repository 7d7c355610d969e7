"""Runs the default models in number types that this machine might not choose, as a process."""

import json
import sys

import torch
from PIL import Image

from farsighted.media import open_image, resolve_model
from farsighted.media.encoders import base, defaults, load_encoder, networks
from farsighted.media.encoders.merging import merge_tokens
from farsighted.media.encoders.precision import Int8Linear, is_int8_quicker
from farsighted.media.model_names import DINOV2, MINILM, SIGLIP2
from farsighted.vectors import unit_rows

photo, texts = json.load(sys.stdin)
found = {}


def embed(kind, name, contents, phrases=False):
    return unit_rows(load_encoder(kind, resolve_model(kind, name), phrases)(contents)).tolist()


found["flat"] = embed("image", SIGLIP2, [[Image.new("RGB", (8, 8))]])
found["phrases"] = embed("image", SIGLIP2, texts, phrases=True)
tokens = torch.tensor([[0.0, 9, 1, 5, 9, 2], [7, 7, 7, 7, 7, 7]])[..., None]
found["merged"] = [part.flatten(1).tolist() for part in merge_tokens(tokens, 3)]

if is_int8_quicker():  # The largest weights, all of one sign, meet the largest inputs.
    weights, rows = torch.ones(64, 64) * torch.tensor([[1.0], [-1.0]] * 32), torch.ones(3, 64)
    found["extremes"] = (Int8Linear(weights, torch.zeros(64))(rows) / (rows @ weights.T)).tolist()

defaults.is_int8_quicker = lambda: False
networks._TOKENS_KEPT = 196
for dtype in ("float32", "bfloat16"):
    base.best_float = lambda dtype=dtype: getattr(torch, dtype)
    found[dtype] = {name: embed("image", name, [[open_image(photo)]]) for name in (DINOV2, SIGLIP2)}
    found[dtype][MINILM] = embed("text", MINILM, texts)

found["imported"] = "transformers" in sys.modules
print(json.dumps(found))
