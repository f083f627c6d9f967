"""How fast video is read from an object store that takes 30 ms to answer each request.

A server on loopback gives S3's answers to HEAD and ranged GET, and the real S3 client asks it.
Pictures are not decoded, so this is the rate of reading alone. The last line is one JSON object.
"""

import io
import json
import os
import re
import threading
import time
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

import av
import numpy as np

from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.sources.video import decoder

LATENCY_S = 0.03
# 4 Mbit/s at 25 pictures a second.
PICTURE_BYTES = 20_000


def video():
    """Two minutes of an MP4, whose small pictures of noise take as many bytes as real ones."""
    noise = np.random.default_rng(0).integers(0, 256, (132, 128), np.uint8)
    with av.open(file := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("libx264", 25, {"qp": "0", "preset": "ultrafast"})
        stream.width, stream.height = 128, 88
        for number in range(3000):
            frame = av.VideoFrame.from_ndarray(np.roll(noise, number * 1001), "yuv420p")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


class Bucket(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_HEAD(self):
        self._begin(200, len(self.server.data))

    def do_GET(self):
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        part = self.server.data[first : last + 1]
        self._begin(206, len(part), f"bytes {first}-{last}/{len(self.server.data)}")
        self.wfile.write(part)

    def _begin(self, status, length, part=None):
        self.server.requests += 1
        time.sleep(LATENCY_S)
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        if part:
            self.send_header("Content-Range", part)
        self.end_headers()

    def log_message(self, *arguments): ...


def read_through(server):
    options = f"endpoint_override=127.0.0.1:{server.server_port}&scheme=http&region=us-east-1"
    server.requests, began_s = 0, time.perf_counter()
    with decoder.Decoder.open(StoragePath.parse(f"s3://archive/cam.mp4?{options}")) as opened:
        read_bytes = sum(packet.size for packet in opened._packets())
    rate = read_bytes / (time.perf_counter() - began_s)
    return {
        "requests": server.requests,
        "mb_per_s": round(rate / 1e6, 1),
        "pictures_per_s": round(rate / PICTURE_BYTES),
    }


def main():
    os.environ |= {"AWS_ACCESS_KEY_ID": "any", "AWS_SECRET_ACCESS_KEY": "any", "no_proxy": "*"}
    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        server.data = video()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with patch.object(decoder, "ReadAhead", nullcontext):
            plain = read_through(server)
        ahead = read_through(server)
        server.shutdown()
    speedup = round(ahead["mb_per_s"] / plain["mb_per_s"], 1)
    figures = {"file_mb": round(len(server.data) / 1e6), "plain": plain, "read_ahead": ahead}
    print(json.dumps(figures | {"s3_speedup": speedup}))


if __name__ == "__main__":
    main()
