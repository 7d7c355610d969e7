from fractions import Fraction

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageDraw


def draw_scene(shift=0, size=(320, 240)):
    """A picture that every turn and flip changes, with a ball ``shift`` pixels along."""
    picture = Image.new("RGB", (320, 240), "white")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 170, 320, 240), fill=(40, 140, 60))
    draw.polygon([(20, 170), (70, 30), (120, 170)], fill=(30, 60, 200))
    draw.ellipse((130 + shift, 90, 190 + shift, 150), fill=(220, 30, 30))
    return picture.resize(size)


def write_video(path, pictures, times=None, rate=10, codec="libx264", **settings):
    """Encode pictures, shown at ``times`` seconds or else evenly."""
    options = settings.get("container_options")
    with path.open("wb") as file, av.open(file, "w", settings.get("format"), options) as container:
        stream = container.add_stream(codec, rate=rate)
        encoder = stream.codec_context
        encoder.width, encoder.height = pictures[0].size
        encoder.pix_fmt = "yuv420p"
        container.metadata.update(settings.get("tags", {}))
        encoder.bit_rate = settings.get("bit_rate", 2_000_000)
        encoder.gop_size = settings.get("gop", 250)
        encoder.options = {"preset": "veryfast"} if codec == "libx264" else {}
        if "rotation" in settings:
            stream.set_display_rotation(settings["rotation"], hflip=settings.get("mirror", False))
        if "sound_seconds" in settings:
            sound = container.add_stream("aac", rate=8000, layout="mono")
            samples = np.zeros((1, 8000 * settings["sound_seconds"]), np.float32)
            silence = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*sound.encode(silence), *sound.encode()])
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_image(picture)
            frame.pts = round(times[number] * rate) if times else number
            frame.time_base = Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="session")
def scene():
    return draw_scene


@pytest.fixture(scope="session")
def make_video():
    return write_video


@pytest.fixture(scope="session")
def difference():
    """The mean gap between two pictures, in levels out of 255."""

    def measure(first, second):
        assert first.size == second.size
        return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()

    return measure


@pytest.fixture(scope="session")
def disguises(tmp_path_factory):
    """Files that all show `draw_scene`, stored in awkward ways."""
    pillow_heif.register_heif_opener()
    folder = tmp_path_factory.mktemp("disguises")
    clean = draw_scene()
    values = np.asarray(clean).astype(np.uint16)
    clean.save(folder / "clean.png")
    stored_as = {
        2: "FLIP_LEFT_RIGHT",
        3: "ROTATE_180",
        4: "FLIP_TOP_BOTTOM",
        5: "TRANSPOSE",
        6: "ROTATE_90",
        7: "TRANSVERSE",
        8: "ROTATE_270",
    }
    for orientation, turn in stored_as.items():
        exif = Image.Exif()
        exif[0x0112] = orientation
        turned = clean.transpose(Image.Transpose[turn])
        turned.save(folder / f"exif{orientation}.jpg", exif=exif, quality=98, subsampling=0)
        if orientation == 6:
            for suffix in ("png", "tiff", "webp"):
                turned.save(folder / f"exif6.{suffix}", exif=exif, lossless=True)
            turned.save(folder / "exif6.heic", exif=exif.tobytes(), quality=95)
    clean.convert("CMYK").save(folder / "cmyk.jpg", quality=98)
    clean.convert("CMYK").save(folder / "cmyk.tif")
    clean.quantize(8).save(folder / "palette.gif")
    is_white = (values == 255).all(axis=2, keepdims=True)
    see_through = np.where(is_white, 0, np.asarray(clean.convert("RGBA")))
    Image.fromarray(see_through).save(folder / "transparent.png")
    Image.fromarray(see_through).quantize(8).save(folder / "transparent_palette.png")
    clean.save(folder / "UPPER.JPG", quality=98, subsampling=0)
    for wrong_name in ("really_png.jpg", "really_png.mp4", "no_extension"):
        clean.save(folder / wrong_name, "PNG")
    for bits in (12, 16):
        deep = (values * ((2**bits - 1) / 255)).round().astype(np.uint16)
        for codec, layout in (("png", "rgb48be"), ("tiff", "rgb48le")):
            encoder = av.CodecContext.create(codec, "w")
            encoder.width, encoder.height, encoder.pix_fmt = 320, 240, layout
            packets = encoder.encode(av.VideoFrame.from_ndarray(deep, layout)) + encoder.encode()
            (folder / f"colour{bits}.{codec}").write_bytes(bytes(packets[0]))
    return sorted(folder.iterdir())
