"""From files to stored vectors: `Project.add` against a plain Transformers loop.

    python benchmarks/embedding.py prepare WORK PHOTOS   make the inputs, from folders of classes
    python benchmarks/embedding.py speed WORK KIND       KIND is photos, videos or texts
    python benchmarks/embedding.py views WORK SOURCE     both default views, against an older src/
    python benchmarks/embedding.py shortcuts WORK PHOTOS what 8 bits and merged tokens cost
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

from farsighted import ActiveLearner, media
from farsighted.media.model_files import model_folder
from farsighted.media.model_names import DINOV2, MINILM, SIGLIP2
from farsighted.vectors import unit_rows

BATCH = 32
PLAIN_FRAMES = 8
SAMPLE, DRAWS = 500, 10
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


def plain_pictures(pictures, name=DINOV2, **preparation):
    import torch
    from transformers import AutoImageProcessor, AutoModel

    device = "cuda" if torch.cuda.is_available() else "cpu"
    folder = model_folder("image", name, None)
    processor = AutoImageProcessor.from_pretrained(folder, **preparation)
    model = AutoModel.from_pretrained(folder, dtype=torch.float32).to(device)
    model = getattr(model, "get_image_features", model)
    with torch.inference_mode():
        inputs = (processor(batch, return_tensors="pt").to(device) for batch in batches(pictures))
        return torch.cat([model(**each).pooler_output for each in inputs]).cpu().numpy()


def plain_photos(files, name=DINOV2, **preparation):
    return plain_pictures((Image.open(file).convert("RGB") for file in files), name, **preparation)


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
    """A run on two photos gives the cost of starting, and so the cost of each further photo."""
    photos = sorted((work / "photos").iterdir())
    (work / "two").mkdir(exist_ok=True)
    for photo in photos[:2]:
        shutil.copy(photo, work / "two")
    add = ["-m", "farsighted", "add", work / "project"]
    two, every = (
        np.array([timed(work, *add, folder, PYTHONPATH=source), timed(work, *add, folder)])
        for folder in (work / "two", work / "photos")
    )
    further = (every - two) / (len(photos) - 2)
    rows = {"2 photos": two, f"{len(photos)} photos": every, "each further photo": further}
    for name, (older, both) in rows.items():
        print(f"{name}: older {older:.3f} s, both views {both:.3f} s, ratio {both / older:.2f}")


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


def sample_of(photos):
    files = sorted(Path(photos).glob("*/*.jpg"))
    return [files[i] for i in sorted(np.random.default_rng(0).permutation(len(files))[:SAMPLE])]


def exact(work, photos):
    """Each view from Transformers in float32. They are slow to make, so they are kept."""
    whole_frame = {"size": {"height": 224, "width": 224}, "do_center_crop": False}
    vectors = {}
    for name in (DINOV2, SIGLIP2):
        stored = work / f"{Path(photos).name}-{Path(name).name}.npy"
        if not stored.exists():
            np.save(stored, unit_rows(plain_photos(sample_of(photos), name, **whole_frame)))
        vectors[name] = np.load(stored)
    return vectors


def learner_accuracies(views, names, y, count):
    """The default learner's accuracy on the other photos, for each draw of ``count`` labels."""
    scores = []
    for seed in range(DRAWS if count else 1):
        taught, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [count])
        learner = ActiveLearner(views, random_state=seed)
        if names:
            learner.describe(names, view=SIGLIP2)
        if count:
            learner.teach(taught, y[taught])
        is_right = np.full(len(y), np.nan)
        is_right[rest] = learner.predict_rows(rest)[0] == y[rest]
        scores.append(is_right)
    return np.nanmean(scores, axis=0)


def shortcuts(work, photos):
    files = sample_of(photos)
    ours = {name: embed(files, "image", name) for name in (DINOV2, SIGLIP2)}
    np.savez(work / f"ours-{Path(photos).name}.npz", *ours.values())
    y = np.array([file.parent.name for file in files])
    classes = dict.fromkeys(y.tolist())
    with media.Embedder("image") as embedder:
        vectors = embedder.embed_classes(classes, media.resolve_model("image", SIGLIP2))
    names = dict(zip(classes, vectors, strict=True))
    print_losses(exact(work, photos), ours, names, y)


def print_losses(theirs, ours, names, y):
    for name in ours:
        cosines = (theirs[name] * ours[name]).sum(axis=1)
        print(f"{name}: median cosine {np.median(cosines):.4f}, least {cosines.min():.4f}")
    for given, count in ((names, 0), (names, 40), (names, 160), (None, 40), (None, 160)):
        before, after = (100 * learner_accuracies(X, given, y, count) for X in (theirs, ours))
        error = np.std(after - before) / len(y) ** 0.5
        print(
            f"{count} labels, {'with' if given else 'no'} names: float32 {before.mean():.2f}%, "
            f"farsighted {after.mean():.2f}%, change {np.mean(after - before):+.2f} ± {error:.2f}"
        )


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
    jobs = {job.__name__: job for job in (speed, plain, views, exact, shortcuts, accuracy, actions)}
    parser.add_argument("job", choices=["prepare", *jobs])
    parser.add_argument("work", type=Path)
    parser.add_argument("what")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of inputs")
    options = parser.parse_args()
    if options.job == "prepare":
        prepare(options.work, options.what, options.scale)
    else:
        jobs[options.job](options.work, options.what)
