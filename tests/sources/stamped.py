"""Pictures that show their own number, and files of them as recorders write them."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

SIZE = (96, 64)
_BITS = 12
H264 = ("libx264", {"x264-params": "bframes=3:keyint=12:b-adapt=0:scenecut=0:threads=1"})


def picture(number, size=SIZE):
    """The upper half holds the number's bits as stripes. The lower is noise, to give files bulk."""
    width, height = size
    bits = (number >> (np.arange(width) * _BITS // width)) & 1
    grey = np.random.default_rng(number).integers(0, 256, (height, width), np.uint8)
    grey[: height // 2] = 255 * bits
    return np.repeat(grey[..., None], 3, axis=2)


def number_in(bgr):
    height, width, _ = bgr.shape
    middles = (2 * np.arange(_BITS) + 1) * width // (2 * _BITS)
    return int((bgr[height // 4, middles, 1] > 127) @ (1 << np.arange(_BITS)))


def write(
    path, numbers, *, fps=25, stamps=None, codec=H264, turns=0, size=SIZE, options=None, tags=()
):
    """A video of these numbers. `stamps` count in 1 / `fps`, and `turns` set it upright."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        container.metadata.update(tags)
        stream = container.add_stream(codec[0], rate=fps, options=dict(codec[1]))
        stream.width, stream.height = size[::-1] if turns % 2 else size
        stream.pix_fmt = "yuvj420p" if codec[0] == "mjpeg" else "yuv420p"
        if turns:
            stream.set_display_rotation(90 * turns)
        for number, stamp in zip(numbers, stamps or range(len(numbers)), strict=True):
            stored = np.rot90(picture(number, size), -turns).copy()
            frame = av.VideoFrame.from_ndarray(stored, format="bgr24")
            frame.pts, frame.time_base = stamp, 1 / Fraction(fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def add_sound(source, path, duration_s):
    """The video at `source` with a silent track, which recorders let run past the pictures."""
    with av.open(str(source)) as silent, av.open(str(path), "w") as container:
        pictures = container.add_stream_from_template(silent.streams.video[0])
        sound = container.add_stream("pcm_s16le", rate=8000, layout="mono")
        for packet in silent.demux():
            if packet.size:
                packet.stream = pictures
                container.mux(packet)
        frame = av.AudioFrame.from_ndarray(
            np.zeros((1, 8000 * duration_s), np.int16), layout="mono"
        )
        frame.sample_rate, frame.pts = 8000, 0
        container.mux(sound.encode(frame))
    return path


def write_images(folder, numbers_by_name, size=SIZE):
    folder.mkdir(parents=True, exist_ok=True)
    for name, number in numbers_by_name.items():
        Image.fromarray(picture(number, size)).save(folder / name)
    return folder


def cut_short(path, share):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
