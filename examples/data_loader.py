"""A PyTorch DataLoader whose workers crop, mirror, normalise and patchify images in one pass."""

import numpy as np
import plica
import torch

PATCHIFY = plica.Transform("(h p) (w q) c -> (h w) (p q c)", p=16, q=16)
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
SPREAD = np.array([0.229, 0.224, 0.225], np.float32)


def choices(index: int) -> tuple[int, int, bool]:
    """Where to crop, and whether to mirror."""
    rng = np.random.default_rng(index)
    return int(rng.integers(17)), int(rng.integers(17)), bool(rng.integers(2))


class Images(torch.utils.data.Dataset[torch.Tensor]):
    def __init__(self, path: str) -> None:
        self.images = plica.open(path)  # Each worker reads just the images that it needs.

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> torch.Tensor:
        top, left, mirror = choices(index)
        image = self.images[index].pad([(8, 8), (8, 8), (0, 0)], "reflect")
        image = image[top : top + 224, left : left + 224][:, :: -1 if mirror else 1]
        patches = PATCHIFY((image.astype(plica.float32) / 255 - MEAN) / SPREAD)
        return torch.from_dlpack(patches.copy())


def one_thread(_worker: int) -> None:
    plica.set_num_threads(1)


if __name__ == "__main__":
    pixels = np.random.default_rng(0).integers(256, size=(64, 224, 224, 3), dtype=np.uint8)
    plica.save("images.npy", pixels)
    loader = torch.utils.data.DataLoader(
        Images("images.npy"), 16, num_workers=2, worker_init_fn=one_thread
    )
    batches = list(loader)
    print(len(batches), "batches of", tuple(batches[0].shape))

    top, left, mirror = choices(63)
    crop = np.pad(pixels[63], [(8, 8), (8, 8), (0, 0)], "reflect")[
        top : top + 224, left : left + 224
    ]
    corner = crop[:, :: -1 if mirror else 1][:16, :16] / np.float32(255)
    print(
        "the same as NumPy:", np.array_equal(batches[-1][-1, 0], ((corner - MEAN) / SPREAD).ravel())
    )
