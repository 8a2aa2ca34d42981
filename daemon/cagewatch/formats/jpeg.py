"""A frame as a page gets it inside JSON."""

from base64 import b64encode

import cv2

from cagewatch.values import Array

LONGEST_SIDE_PX = 1920  # No screen shows more of it.
QUALITY = 88  # Whiskers and tails stay sharp enough to point at.


def base64_jpeg(image: Array) -> str:
    if (scale := LONGEST_SIDE_PX / max(image.shape)) < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return b64encode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].data).decode()
