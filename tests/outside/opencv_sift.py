"""Write OpenCV's SIFT descriptors of a picture, which the SIFT kernel's tests compare with.

    opencv_sift.py tests/media/face.png crates/core/tests/media/face-opencv-sift.csv

Each row is a pixel's column and row, the cell width, and 128 values.
"""

import sys

import cv2
import numpy as np

picture = cv2.imread(sys.argv[1], cv2.IMREAD_GRAYSCALE)
places = [(x, y, cell) for cell in (4, 6) for y in range(26, 76, 16) for x in range(26, 76, 16)]
# A cell is 1.5 keypoint sizes wide. OpenCV takes a picture to have a blur of 0.5, so it adds none.
keypoints = [cv2.KeyPoint(x, y, cell / 1.5, 0) for x, y, cell in places]
_, descriptors = cv2.SIFT_create(sigma=0.5).compute(picture, keypoints)
np.savetxt(sys.argv[2], np.hstack([places, descriptors]), fmt="%d", delimiter=",")
