import av
import cv2
import numpy as np
import pytest

from cagewatch import open_video

RED, BLUE = (30, 30, 200), (200, 30, 30)


def picture(width=90, height=64):
    """Blue, with a red top left corner."""
    image = np.full((height, width, 3), BLUE, np.uint8)
    image[: height // 2, : width // 2] = RED
    return image


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [("a.mp4", "libx264", "yuv420p"), ("a.mov", "png", "rgb24"), ("a.mov", "prores", "yuv422p10le")],
)
def test_colour_comes_only_when_asked_for_and_is_upright(tmp_path, name, codec, pix_fmt):
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, rate=10, width=90, height=64, pix_fmt=pix_fmt)
        stream.set_display_rotation(90)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(), "bgr24")) + stream.encode())
    [grey], [colour] = open_video(tmp_path / name), open_video(tmp_path / name, colour=True)
    assert (grey.image.shape, colour.image.shape, colour.image.dtype) == ((90, 64), (90, 64, 3), np.uint8)
    assert (colour.image[-9, 9].argmax(), colour.image[9, 9].argmax()) == (2, 0)


@pytest.mark.parametrize("pix_fmt", ["gray", "gray16le"])
def test_grey_stays_grey(tmp_path, write_video, pix_fmt):
    path = write_video(tmp_path / "a.mkv", [picture()[..., 0].copy()], codec="ffv1", pix_fmt=pix_fmt)
    [frame] = open_video(path, colour=True)
    assert frame.image.shape == (64, 90)


@pytest.mark.parametrize("order", [1, -1])
def test_every_image_of_a_folder_is_made_like_the_first(tmp_path, order):
    images = [picture(), picture(180, 128).astype(np.uint16) * 16, picture()[..., 0]][::order]
    for index, image in enumerate(images):
        cv2.imwrite(str(tmp_path / f"{index}.png"), image)
    frames = list(open_video(tmp_path, fps=1, colour=True))
    assert [(image.shape, image.dtype) for image, _ in frames] == [(images[0].shape, np.uint8)] * 3


def test_colour_pictures_of_several_sizes_are_centred(tmp_path):
    cv2.imwrite(str(tmp_path / "1.png"), np.full((40, 50, 3), RED, np.uint8))
    cv2.imwrite(str(tmp_path / "2.png"), picture())
    small, large = (frame.image for frame in open_video(tmp_path, 1, colour=True, centred=True))
    np.testing.assert_array_equal(small, np.full((64, 90, 3), RED))
    np.testing.assert_array_equal(large, picture())
