"""From files to stored vectors: `Project.add` against a plain Transformers loop.

    python benchmarks/embedding.py prepare WORK PHOTOS   make the inputs, from folders of classes
    python benchmarks/embedding.py speed WORK KIND       KIND is photos, videos or texts
    python benchmarks/embedding.py views WORK SOURCE     both default views, against an older src/
    python benchmarks/embedding.py rounding WORK PHOTOS  SigLIP 2 against float32, 40 of each class
    python benchmarks/embedding.py accuracy WORK PHOTOS  both ways, on 15 photos of each class
    python benchmarks/embedding.py actions WORK CLIPS    against the mean of 8 frames

The photos are enlarged and given sensor noise, so that they take as long to decode as a camera's.
"""

import argparse
import io
import os
import shutil
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageChops

from farsighted import media
from farsighted.media.model_files import model_folder
from farsighted.media.model_names import DINOV2, MINILM, SIGLIP2
from farsighted.vectors import unit_rows

BATCH = 32
PLAIN_FRAMES = 8
NOISE = np.random.default_rng(0).normal(128, 6, (500, 500, 3)).astype(np.uint8)


def camera_jpeg(photo, pixels):
    picture = Image.open(photo).convert("RGB")
    scale = (pixels / (picture.width * picture.height)) ** 0.5
    picture = picture.resize((round(picture.width * scale), round(picture.height * scale)))
    tiles = np.tile(NOISE, (picture.height // 500 + 1, picture.width // 500 + 1, 1))
    noise = Image.fromarray(tiles[: picture.height, : picture.width])
    encoded = io.BytesIO()
    ImageChops.add(picture, noise, offset=-128).save(encoded, "JPEG", quality=92)
    return encoded.getvalue()


def write_pan(photo, target, seconds=60, rate=30):
    """A 720p video that pans over a photo, with a key frame every two seconds."""
    scene = np.asarray(Image.open(photo).convert("RGB").resize((1920, 720)))
    with av.open(target, "w") as container:
        stream = container.add_stream("libx264", rate, {"preset": "superfast", "g": str(2 * rate)})
        stream.width, stream.height = 1280, 720
        for number in range(seconds * rate):
            left = abs(number * 2 % 1280 - 640)
            window = np.ascontiguousarray(scene[:, left : left + 1280])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(window)))
        container.mux(stream.encode())


def prepare(work, photos, scale):
    """Inputs repeat, with a few bytes added; neither side notices or gains from that."""
    sources = sorted(Path(photos).glob("*/*.jpg"))
    sources = sources[:: max(1, len(sources) // 16)][:16]
    for kind in ("photos", "videos", "texts"):
        (work / kind).mkdir(parents=True)
    jpegs = [camera_jpeg(source, 12e6) for source in sources]
    for number in range(round(128 * scale)):
        (work / f"photos/{number}.jpg").write_bytes(jpegs[number % len(jpegs)] + bytes(number))
    write_pan(sources[0], work / "videos/0.mp4")
    for number in range(1, round(12 * scale)):
        shutil.copy(work / "videos/0.mp4", work / f"videos/{number}.mp4")
    words = " ".join(each.__doc__ or "" for each in vars(np).values() if callable(each)).split()
    words = [word for word in words if word.isalpha()]
    random = np.random.default_rng(0)
    for number, length in enumerate(random.lognormal(4, 1, round(1000 * scale)).astype(int) + 1):
        start = random.integers(len(words) - length)
        (work / f"texts/{number}.txt").write_text(" ".join(words[start : start + length]))


def batches(items):
    items = iter(items)
    while batch := list(islice(items, BATCH)):
        yield batch


def plain_pictures(pictures, name=DINOV2):
    import torch
    from transformers import AutoImageProcessor, AutoModel

    device = "cuda" if torch.cuda.is_available() else "cpu"
    folder = model_folder("image", name, None)
    processor = AutoImageProcessor.from_pretrained(folder)
    model = AutoModel.from_pretrained(folder, dtype=torch.float32).to(device)
    model = getattr(model, "get_image_features", model)
    with torch.inference_mode():
        inputs = (processor(batch, return_tensors="pt").to(device) for batch in batches(pictures))
        return torch.cat([model(**each).pooler_output for each in inputs]).cpu().numpy()


def plain_photos(files, name=DINOV2):
    return plain_pictures((Image.open(file).convert("RGB") for file in files), name)


def plain_videos(files):
    def frames(file):
        with av.open(file) as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            wanted = ((np.arange(PLAIN_FRAMES) + 0.5) * stream.frames / PLAIN_FRAMES).astype(int)
            decoded = enumerate(container.decode(stream))
            return [frame.to_image() for number, frame in decoded if number in wanted]

    vectors = plain_pictures(frame for file in files for frame in frames(file))
    return vectors.reshape(len(files), PLAIN_FRAMES, -1).mean(axis=1)


def plain_texts(files):
    import torch
    from transformers import AutoModel, AutoTokenizer

    device = "cuda" if torch.cuda.is_available() else "cpu"
    folder = model_folder("text", MINILM, None)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModel.from_pretrained(folder, dtype=torch.float32).to(device)
    settings = {"padding": True, "truncation": True, "max_length": 256, "return_tensors": "pt"}
    vectors = []
    with torch.inference_mode():
        for batch in batches(file.read_text() for file in files):
            tokens = tokenizer(batch, **settings).to(device)
            vectors.append((model(**tokens)[0] * tokens.attention_mask[..., None]).sum(1))
    return torch.cat(vectors).cpu().numpy()


def plain(work, kind):
    loop = {"photos": plain_photos, "videos": plain_videos, "texts": plain_texts}[kind]
    np.save(work / "plain.npy", loop(sorted((work / kind).iterdir())))


def timed(work, *command, **environment):
    """Seconds for a whole process, which pays for starting and for loading its models."""
    shutil.rmtree(work / "project", ignore_errors=True)
    start = time.perf_counter()
    settings = {"check": True, "capture_output": True, "env": os.environ | environment}
    subprocess.run([sys.executable, *command], **settings)
    return time.perf_counter() - start


def speed(work, kind):
    add = ["-m", "farsighted", "add", work / "project", work / kind]
    theirs = timed(work, __file__, "plain", work, kind)
    ours = timed(work, *add, "--model", MINILM if kind == "texts" else DINOV2)
    count = len(list((work / kind).iterdir()))
    print(f"{count} {kind}: plain {theirs:.1f} s, farsighted {ours:.1f} s, {theirs / ours:.1f}x")


def views(work, source):
    add = ["-m", "farsighted", "add", work / "project", work / "photos"]
    older, both = timed(work, *add, PYTHONPATH=source), timed(work, *add)
    print(f"older {older:.1f} s, both default views {both:.1f} s, {both / older:.2f} times as long")


def embed(files, kind, name=DINOV2):
    items = [media.Media(kind, str(file.resolve())) for file in files]
    batch = media.join_batches(list(media.embed(items, [media.resolve_model(kind, name)])))
    assert not batch.failures, batch.failures
    return batch.vectors[0]


def print_accuracies(ways, files, shares):
    """Kernel ridge on 50 random splits, the same for each way of embedding."""
    _, y = np.unique([file.parent.name for file in files], return_inverse=True)
    for name, vectors in ways.items():
        X = unit_rows(vectors)
        X = unit_rows(X - X.mean(axis=0))
        kernel = np.exp(X @ X.T - 1)
        for share in shares:
            scores, count = [], round(share * len(y))
            for seed in range(50):
                train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [count])
                targets = np.eye(y.max() + 1)[y[train]]
                weights = np.linalg.solve(
                    kernel[np.ix_(train, train)] + 0.2 * np.eye(count), targets
                )
                scores.append(np.mean((kernel[np.ix_(test, train)] @ weights).argmax(1) == y[test]))
            print(f"{name}, {count} of {len(y)} labelled: {np.mean(scores):.2%}")


def accuracy(work, photos):
    files = []
    for folder in sorted(Path(photos).iterdir()):
        (work / "classes" / folder.name).mkdir(parents=True, exist_ok=True)
        for photo in sorted(folder.glob("*.jpg"))[:15]:
            files.append(work / "classes" / folder.name / photo.name)
            if not files[-1].exists():
                files[-1].write_bytes(camera_jpeg(photo, 2e6))
    ways = {"plain": plain_photos(files), "farsighted": embed(files, "image")}
    np.savez(work / "accuracy.npz", **ways)
    print_accuracies(ways, files, shares=[1 / 3, 2 / 3])


def rounding(work, photos):
    folders = sorted(folder for folder in Path(photos).iterdir() if folder.is_dir())
    files = [file for folder in folders for file in sorted(folder.glob("*.jpg"))[:40]]
    exact, ours = unit_rows(plain_photos(files, SIGLIP2)), embed(files, "image", SIGLIP2)
    np.savez(work / "rounding.npz", exact=exact, ours=ours)
    cosines = (exact * ours).sum(axis=1)
    print(f"cosine: median {np.median(cosines):.4f}, least {cosines.min():.4f}")
    print_accuracies({"float32": exact, "farsighted": ours}, files, shares=[1 / 6, 2 / 3])
    with media.Embedder("image") as embedder:
        classes = dict.fromkeys(folder.name for folder in folders)
        names = embedder.embed_classes(classes, media.resolve_model("image", SIGLIP2))
    y = [folders.index(file.parent) for file in files]
    for way, X in (("float32", exact), ("farsighted", ours)):
        print(f"{way}, by name alone: {np.mean((X @ names.T).argmax(axis=1) == y):.2%}")


def mean_of_frames(files):
    """The usual way, with our own decoder and encoder so that only the method differs."""
    from farsighted.media.encoders import load_encoder
    from farsighted.media.videos import open_video

    encoder = load_encoder("image", media.resolve_model("image"), phrases=False)
    vectors = []
    for path in files:
        with path.open("rb") as file, open_video(file) as video:
            times = (np.arange(PLAIN_FRAMES) + 0.5) * video.length / PLAIN_FRAMES
            frames = [[frame] for frame in video.frames(times, 224)]
        vectors.append(unit_rows(encoder(frames)).mean(axis=0))
    return np.array(vectors)


def actions(work, clips):
    files = sorted(Path(clips).glob("*/*.mp4"))
    ways = {"mean of frames": mean_of_frames(files), "farsighted": embed(files, "video")}
    print_accuracies(ways, files, shares=[0.2, 0.8])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    jobs = {job.__name__: job for job in (speed, plain, views, rounding, accuracy, actions)}
    parser.add_argument("job", choices=["prepare", *jobs])
    parser.add_argument("work", type=Path)
    parser.add_argument("what")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of inputs")
    options = parser.parse_args()
    if options.job == "prepare":
        prepare(options.work, options.what, options.scale)
    else:
        jobs[options.job](options.work, options.what)
