"""Running models on pixels and on text. Only embedding processes import this."""

from collections.abc import Callable

import numpy as np
import torch

from farsighted.errors import FarsightedError, InputError
from farsighted.media.encoders.defaults import load_default
from farsighted.media.files import reason_for
from farsighted.media.items import Kind
from farsighted.media.kinds import handler_for
from farsighted.media.model_files import has_text_side, model_folder
from farsighted.media.model_names import SIGLIP2, ModelSpec


def load_encoder(kind: Kind, model: ModelSpec, phrases: bool) -> Callable[[list], np.ndarray]:
    """What turns the contents of decoded items, or else phrases, into a model's vectors."""
    folder, modality = model_folder(kind, model.name, model.revision), handler_for(kind).modality
    if phrases and modality != "text" and not has_text_side(folder):
        raise InputError(f"{model.name} cannot embed words: add one that can, such as {SIGLIP2}")
    torch.set_num_threads(1)
    torch.backends.cuda.enable_cudnn_sdp(False)  # It plans afresh for each shape of batch.
    try:
        if encoder := load_default(folder, model.name, modality, phrases):
            return encoder
        from farsighted.media.encoders.library import load_other

        return load_other(folder, model.name, modality, phrases)
    except FarsightedError:
        raise
    except Exception as error:  # There is no one type for a model that cannot be loaded.
        raise InputError(
            f"cannot load the model {model.name} ({reason_for(error)[:200]}): "
            "download it again, or choose another"
        ) from error
