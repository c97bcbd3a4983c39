"""Times crop, resize, normalise and channels first on batches of bytes, after comparing results.

Pillow and OpenCV take one image at a time, on as many threads as plica has.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
import plica
from contest import median_seconds, torch_namespace
from PIL import Image
from table import Table

CASES = [
    (32, (375, 500), (224, 224)),
    (8, (1080, 1920), (360, 640)),
    (4, (2160, 3840), (518, 518)),
    (32, (150, 210), (256, 256)),
]
MEAN = np.array([123.675, 116.28, 103.53], np.float32)
DEVIATION = np.array([58.395, 57.12, 57.375], np.float32)


def race(count: int, shape: tuple[int, int], size: tuple[int, int]) -> dict[str, float]:
    torch = torch_namespace()
    frames = np.random.default_rng(0).integers(0, 256, (count, *shape, 3), np.uint8)
    crop = (slice(None), *(slice(side // 16, side - side // 16) for side in shape))
    ours, mean, deviation = (plica.asarray(each).copy() for each in (frames, MEAN, DEVIATION))
    theirs = torch.from_numpy(frames)
    planes = [each[:, None, None] for each in (MEAN, DEVIATION)]

    def with_plica() -> plica.Tensor:
        small = plica.resize(ours[crop], size, (1, 2))
        return ((small - mean) / deviation).permute(0, 3, 1, 2).contiguous()

    def with_torch() -> Any:
        images = theirs[crop].permute(0, 3, 1, 2)
        small = torch.nn.functional.interpolate(images, size, mode="bilinear", antialias=True)
        result = small.to(torch.float32, memory_format=torch.contiguous_format)
        return result.sub_(torch.from_numpy(planes[0])).div_(torch.from_numpy(planes[1]))

    def one_by_one(resized: Callable[[Any], Any]) -> Any:
        result = np.empty((count, 3, *size), np.float32)

        def finish(image: Any, out: Any) -> None:
            np.subtract(resized(image).transpose(2, 0, 1), planes[0], out=out)
            out /= planes[1]

        list(pool.map(finish, frames[crop], result))
        return result

    def pillow(image: Any) -> Any:
        return np.asarray(Image.fromarray(image).resize(size[::-1], Image.Resampling.BILINEAR))

    def opencv(image: Any) -> Any:
        return cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA)

    calls = {
        "plica": with_plica,
        "Pillow": lambda: one_by_one(pillow),
        "OpenCV": lambda: one_by_one(opencv),
        "PyTorch": with_torch,
    }
    if (abs(np.asarray(with_plica()) - calls["Pillow"]()) * planes[1]).max() > 1.001:
        sys.exit(f"plica is more than one level from Pillow for {shape} to {size}")
    return median_seconds(calls, 9, 0.01)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print(f"OpenCV {cv2.__version__}; medians on {plica.num_threads()} threads")
    table = Table("ms", ["Pillow", "OpenCV", "PyTorch"])
    with ThreadPoolExecutor(plica.num_threads()) as pool:
        for case in CASES:
            table.add("{} of {} to {}".format(*case).replace(", ", "x"), race(*case))
    table.close()
