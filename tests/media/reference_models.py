"""Makes tiny models, and embeds with the models' own libraries. Tests run it as a process."""

import copy
import json
import sys
from pathlib import Path

import torch
import transformers as tf
from PIL import Image
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

folder, picture, texts, real = json.load(sys.stdin)
folder, picture = Path(folder), Image.open(picture)
torch.manual_seed(0)
torch.set_grad_enabled(False)
tokenizer = tf.AutoTokenizer.from_pretrained(real["text"][0])
tiny = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
sides = {
    "text_config": tiny | {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.sep_token_id},
    "vision_config": tiny | {"image_size": 32, "patch_size": 8},
}
square = {"height": 32, "width": 32}
vectors = {}

for name, model, processor in [
    ("siglip", tf.SiglipModel(tf.SiglipConfig(**sides)), tf.SiglipImageProcessorPil(size=square)),
    (
        "clip",
        tf.CLIPModel(tf.CLIPConfig(**sides)),
        tf.CLIPImageProcessorPil(size={"shortest_edge": 40}, crop_size=square),
    ),
    (
        "oblong",
        tf.ViTModel(tf.ViTConfig(**tiny, image_size=(16, 48), patch_size=8, initializer_range=0.2)),
        tf.ViTImageProcessorPil(size={"height": 16, "width": 48}, resample=0, rescale_factor=0.01),
    ),
    (
        "flipped",
        tf.ViTModel(tf.ViTConfig(**tiny, image_size=32, patch_size=8, initializer_range=0.2)),
        tf.MobileViTImageProcessorPil(size=square, do_center_crop=False),
    ),
]:
    model.eval().save_pretrained(folder / name)
    embed = getattr(model, "get_image_features", model)
    vectors[name] = embed(**processor(picture, return_tensors="pt")).pooler_output
    if name == "siglip":  # This writes processor_config.json, and no preprocessor_config.json.
        tf.SiglipProcessor(processor, copy.deepcopy(tokenizer)).save_pretrained(folder / name)
        ids = tokenizer(texts, padding="max_length", max_length=64, truncation=True).input_ids
        vectors["siglip phrases"] = model.get_text_features(torch.tensor(ids)).pooler_output
    else:
        processor.save_pretrained(folder / name)
    if name == "clip":
        tokenizer.save_pretrained(folder / name)
        tokens = tokenizer(texts, padding=True, truncation=True, max_length=77, return_tensors="pt")
        vectors["clip phrases"] = model.get_text_features(**tokens).pooler_output

bert = tf.BertModel(tf.BertConfig(**tiny, vocab_size=len(tokenizer), initializer_range=0.5))
for part in (bert, tokenizer):
    part.save_pretrained(folder / "plain")
layers = [
    modules.Transformer(str(folder / "plain")),
    modules.Pooling(32, pooling_mode="max", include_prompt=False),
    modules.Dense(32, 16),
]
prompts = {"query": "find: ", "topic": "the topic of: "}
dense = SentenceTransformer(modules=layers, prompts=prompts, default_prompt_name="topic")
dense.save(str(folder / "dense"), create_model_card=False)
vectors["dense"] = dense.encode(texts)
vectors["dense phrases"] = dense.encode_query(texts)
vectors["plain"] = SentenceTransformer(str(folder / "plain")).encode(texts)

for path in real["text"]:
    vectors[path] = SentenceTransformer(path).encode(texts, prompt="query: " * ("e5" in path))
for path in real["image"]:
    whole_frame = {"size": {"height": 224, "width": 224}, "do_center_crop": False}
    pixels = tf.AutoImageProcessor.from_pretrained(path, **whole_frame)(
        picture, return_tensors="pt"
    )
    model = tf.AutoModel.from_pretrained(path)
    vectors[path] = getattr(model, "get_image_features", model)(**pixels).pooler_output
    if hasattr(model, "get_text_features"):
        padding = {"padding": "max_length", "max_length": 64, "truncation": True}
        ids = tf.AutoTokenizer.from_pretrained(path)(
            [t.lower() for t in texts], **padding
        ).input_ids
        vectors[f"{path} phrases"] = model.get_text_features(torch.tensor(ids)).pooler_output

units = {name: torch.nn.functional.normalize(torch.as_tensor(v)) for name, v in vectors.items()}
print(json.dumps({name: each.tolist() for name, each in units.items()}))
