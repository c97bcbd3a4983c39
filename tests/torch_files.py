"""Writes files as torch.save does, without PyTorch. exchange.py compares with the real one."""

import io
import pickle
import zipfile
from dataclasses import dataclass

import numpy as np

STORAGES = {"bool": "Bool", "int32": "Int", "int64": "Long", "uint8": "Byte", "float32": "Float"}
STORAGES |= {"float16": "Half", "complex64": "ComplexFloat"}
MAGIC = 0x1950A86A20F9469CFC6C


@dataclass
class Name:
    text: str


class Call:
    def __init__(self, name, *arguments):
        self.name, self.arguments = Name(name), arguments


@dataclass
class Storage:
    values: np.ndarray
    claimed: int | None = None  # The number of elements that the pickle gives.
    part: tuple | None = None


def view(storage, offset, shape, strides, *more, version="_v2"):
    hooks = (False, Call("collections.OrderedDict")) if version else ()
    name = f"torch._utils._rebuild_tensor{version}"
    return Call(name, storage, offset, shape, strides, *hooks, *more)


def tensor(array):
    array = np.array(array, order="C")
    strides = tuple(stride // array.itemsize for stride in array.strides)
    return view(Storage(array.reshape(-1)), 0, array.shape, strides)


class Pickler(pickle._Pickler):
    """The one in Python, which can be taught to write names that are not installed."""

    def __init__(self, file, protocol, legacy):
        super().__init__(file, protocol)
        self.legacy, self.storages = legacy, {}

    def persistent_id(self, value):
        if not isinstance(value, Storage):
            return None
        key, _ = self.storages.setdefault(id(value), (str(len(self.storages)), value))
        kind = Name(f"torch.{STORAGES[value.values.dtype.name]}Storage")
        count = value.values.size if value.claimed is None else value.claimed
        return ("storage", kind, key, "cuda:0", count, *[value.part] * self.legacy)

    def save(self, value, save_persistent_id=True):
        if isinstance(value, Name):
            self.write(b"c%s\n%s\n" % tuple(value.text.encode().rsplit(b".", 1)))
        elif isinstance(value, Call):
            self.save(value.name)
            self.save(value.arguments)
            self.write(b"R")
        elif isinstance(value, np.ndarray):
            self.save(tensor(value))
        else:
            super().save(value, save_persistent_id)


def pickled(contents, protocol=2, legacy=False):
    """The pickle, and the storages' values by their keys. An array stands for a tensor."""
    file = io.BytesIO()
    pickler = Pickler(file, protocol, legacy)
    pickler.dump(contents)
    return file.getvalue(), {key: each.values for key, each in pickler.storages.values()}


def write_zip(path, data, storages=None, method=zipfile.ZIP_STORED, order="little"):
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("model/data.pkl", data)
        archive.writestr("model/byteorder", order)
        for key, values in (storages or {}).items():
            stored = values.byteswap() if order == "big" else values
            archive.writestr(f"model/data/{key}", stored.tobytes())


def write_legacy(path, data, storages=None, protocol=2):
    storages = storages or {}
    with open(path, "wb") as file:
        for value in [MAGIC, 1001, {"little_endian": True}]:
            pickle.dump(value, file, protocol)
        file.write(data)
        pickle.dump(sorted(storages), file, protocol)
        for key in sorted(storages):
            file.write(storages[key].size.to_bytes(8, "little") + storages[key].tobytes())


KINDS = ["zip", "deflated", "big-endian", "legacy"]


def save(path, contents, kind="zip", protocol=2):
    data, storages = pickled(contents, protocol, kind == "legacy")
    if kind == "legacy":
        write_legacy(path, data, storages, protocol)
    else:
        method = zipfile.ZIP_DEFLATED if kind == "deflated" else zipfile.ZIP_STORED
        write_zip(path, data, storages, method, "big" if kind == "big-endian" else "little")
