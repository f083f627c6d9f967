"""rtmlib on each frame, for perception.py: DETECTOR POSE THREADS VIDEO... in rtmlib's own venv."""

import json
import os
import sys
import time
from functools import partial

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import cv2
import onnxruntime
from rtmlib import YOLOX, ViTPose


def main():
    detector, pose, threads, *videos = sys.argv[1:]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(threads)
    onnxruntime.InferenceSession = partial(onnxruntime.InferenceSession, sess_options=options)
    cv2.setNumThreads(int(threads))
    detect = YOLOX(detector, det_mode="multiclass", score_thr=0.4)
    estimate = ViTPose(pose)  # its class for heatmaps
    first = cv2.VideoCapture(videos[0]).read()[1]
    estimate(first, detect(first)[0][:1])  # a warm-up, as the others have

    frames, crops, began_s = 0, 0, time.perf_counter()
    for video in videos:
        capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, int(threads)])
        while (bgr := capture.read()[1]) is not None:
            people = [box for box, kind in zip(*detect(bgr), strict=True) if kind == 0]
            if people:
                estimate(bgr, people)
            frames, crops = frames + 1, crops + len(people)
    print(json.dumps({"frames": frames, "crops": crops, "seconds": time.perf_counter() - began_s}))


if __name__ == "__main__":
    main()
