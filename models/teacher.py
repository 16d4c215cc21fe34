"""Label FairFace with the teacher, MediaPipe's Face Landmarker.

    teacher.py DATA_DIR PHOTOS_DIR OUT.npz

Each photo is shown twice, as it is and mirrored, because the mean of the two answers is less noisy.
The arrays' first axis is that view, and their second follows the rows of DATA_DIR/fairface/labels.csv.
A view with no face found has NaN. `points` is 478 x (x, y, depth) in the view's pixels with the first
pixel's centre at (0, 0), `blendshapes` is in the teacher's own order, and `rotation` is its 3 x 3 head
rotation (y up, z towards the camera).
"""

import csv
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import mediapipe as mp
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision
from numpy.typing import NDArray
from PIL import Image, ImageOps

# The crops are so tight that the teacher's detector needs a border around them.
BORDER = 48


def label(data: Path, photos: Path, mirrored: bool) -> tuple[NDArray[np.float32], ...]:
    with (data / "fairface" / "labels.csv").open(newline="") as table:
        names = [row["file"] for row in csv.DictReader(table)]
    points = np.full((len(names), 478, 3), np.nan, np.float32)
    blendshapes = np.full((len(names), 52), np.nan, np.float32)
    rotation = np.full((len(names), 3, 3), np.nan, np.float32)
    options = vision.FaceLandmarkerOptions(
        base_options=BaseOptions(model_asset_path=str(data / "teacher" / "face_landmarker.task")),
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    with vision.FaceLandmarker.create_from_options(options) as teacher:
        for row, name in enumerate(names):
            photo = ImageOps.expand(Image.open(photos / name).convert("RGB"), BORDER)
            view = ImageOps.mirror(photo) if mirrored else photo
            found = teacher.detect(mp.Image(mp.ImageFormat.SRGB, np.asarray(view)))
            if not found.face_landmarks:
                continue
            unit = np.array([(point.x, point.y, point.z) for point in found.face_landmarks[0]])
            origin = BORDER + 0.5
            points[row] = unit * (photo.width, photo.height, photo.width) - (origin, origin, 0)
            blendshapes[row] = [shape.score for shape in found.face_blendshapes[0]]
            rotation[row] = found.facial_transformation_matrixes[0][:3, :3]
    return points, blendshapes, rotation


def label_both_views(data: Path, photos: Path, out: Path) -> None:
    with ProcessPoolExecutor(2) as workers:
        views = workers.map(partial(label, data, photos), [False, True])
        points, blendshapes, rotation = map(np.stack, zip(*views, strict=True))
    np.savez(out, points=points, blendshapes=blendshapes, rotation=rotation)
    # For the training benchmark.
    np.save(out.with_name("blendshapes.npy"), blendshapes[0])


if __name__ == "__main__":
    label_both_views(*map(Path, sys.argv[1:]))
