"""Run MediaPipe's Face Landmarker on a video, as its own guide does, with blendshapes and pose.

    mediapipe_peer.py MODEL.task VIDEO

It prints a line when the first frame is done. Its last line is the CPU seconds that analysis alone
took, without decoding, and the number of faces that it analysed.
"""

import sys
import time

import cv2
import mediapipe as mp
from mediapipe.tasks.python import BaseOptions, vision


def analyse(model: str, video: str) -> None:
    options = vision.FaceLandmarkerOptions(
        base_options=BaseOptions(model_asset_path=model),
        running_mode=vision.RunningMode.VIDEO,
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    # One decoder thread, as facstream gets, so that no decoding is counted as analysis.
    capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    cv2.setNumThreads(1)
    rate = capture.get(cv2.CAP_PROP_FPS)
    seconds, faces, frame = 0.0, 0, 0
    with vision.FaceLandmarker.create_from_options(options) as landmarker:
        while (picture := capture.read()[1]) is not None:
            image = mp.Image(mp.ImageFormat.SRGB, cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
            start = time.process_time()
            found = landmarker.detect_for_video(image, round(1000 * frame / rate))
            if frame == 0:
                print("first frame", flush=True)
            else:
                seconds += time.process_time() - start
                faces += len(found.face_landmarks)
            frame += 1
    print(seconds, faces)


if __name__ == "__main__":
    analyse(*sys.argv[1:])
