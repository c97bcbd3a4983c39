"""Batches for a vision model: random crops, mirrored, resized, normalised and channels first."""

from collections.abc import Iterator

import numpy as np
import plica

MEAN = plica.asarray([123.675, 116.28, 103.53], plica.float32)
SPREAD = plica.asarray([58.395, 57.12, 57.375], plica.float32)


def augmented(image: plica.Tensor, rng: np.random.Generator) -> plica.Tensor:
    """It is one pass, from the bytes of the crop to the floats of the planes."""
    rows, columns = (int(rng.integers(side // 2, side)) for side in image.shape[:2])
    top, left = rng.integers(image.shape[0] - rows), rng.integers(image.shape[1] - columns)
    crop = image[top : top + rows, left : left + columns][:, :: rng.choice([1, -1])]
    return ((plica.resize(crop, (224, 224), axes=(0, 1)) - MEAN) / SPREAD).permute(2, 0, 1)


def batches(path: str, size: int, rng: np.random.Generator) -> Iterator[plica.Tensor]:
    images = plica.open(path)  # Only the crops are read.
    for indices in rng.permutation(len(images)).reshape(-1, size):
        batch = plica.empty((size, 3, 224, 224), plica.float32)
        for place, index in enumerate(indices):
            batch[place] = augmented(images[index], rng)
        yield batch


if __name__ == "__main__":
    orange = plica.asarray([255, 128, 0], plica.uint8)
    plica.save("images.npy", orange.expand(32, 375, 500, 3))
    for each in batches("images.npy", 16, np.random.default_rng(0)):
        colour = plica.round(each.mean((0, 2, 3)) * SPREAD + MEAN).astype(plica.uint8)
        print(each.shape, "of colour", colour.tolist())
