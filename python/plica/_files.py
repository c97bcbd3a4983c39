"""Loading and saving arrays and archives."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, Literal, TypeGuard

from numpy.typing import ArrayLike, DTypeLike

from plica import _core, _pickle
from plica._core import DType, Tensor

Path = str | bytes | os.PathLike[str]


def _is_text(name: object) -> TypeGuard[str]:
    """Whether UTF-8 can hold it."""
    return isinstance(name, str) and name.encode(errors="replace").decode() == name


class Archive(MutableMapping[str, Tensor]):
    """What `load` and `open` give for a file of several tensors: those by name, as in a dict.

    Each is loaded or opened anew when it is asked for, which raises `OSError` if its file has
    changed. Setting and deleting names, and `metadata`, change the archive and not the file.
    A pickle holds the path and those edits, and opens wherever that path leads to the same,
    unchanged files.

    >>> plica.save("a.safetensors", {"w": np.arange(3)}, metadata={"format": "pt"})
    >>> archive = plica.load("a.safetensors")
    >>> list(archive), archive["w"].tolist(), archive.metadata
    (['w'], [0, 1, 2], {'format': 'pt'})
    >>> archive["v"] = archive.pop("w") * 2
    >>> plica.save("a.safetensors", archive)
    >>> plica.load("a.safetensors")["v"].tolist()
    [0, 2, 4]
    """

    def __init__(
        self, _members: _core._Archive, _path: Path, _how: str, _options: dict[str, Any]
    ) -> None:
        self._members = _members
        self._metadata = dict(_members.metadata)
        self._deleted: set[str] = set()
        self._assigned: set[str] = set()
        path = os.fsdecode(_path)
        # Not `abspath`, which would take a link and ".." for no step at all.
        self._source = (
            path if os.path.isabs(path) else os.path.join(os.getcwd(), path),
            _how,
            _options,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        source = (*self._source, self._members.stamp())
        if not (self._deleted or self._assigned) and self._metadata == self._members.metadata:
            return _pickle.load_archive, source
        assigned = {name: self[name] for name in self if name in self._assigned}
        return _pickle.load_edited_archive, (source, sorted(self._deleted), assigned, self.metadata)

    @property
    def format(self) -> str:
        """What it was read from, such as "npz", "safetensors" or "pytorch"."""
        return self._members.format

    @property
    def metadata(self) -> dict[str, str]:
        """Strings by name: the file's at first. `save` writes what it holds then."""
        return self._metadata

    @metadata.setter
    def metadata(self, entries: Mapping[str, str]) -> None:
        self._metadata = dict(entries)

    def __getitem__(self, name: str) -> Tensor:
        if name not in self:
            raise KeyError(name)
        return self._members.load(name)

    def __setitem__(self, name: str, tensor: Tensor | ArrayLike) -> None:
        if not _is_text(name):
            raise TypeError(f"Archive: names are Unicode strings, and {name!r} is not")
        self._members.set(name, tensor)
        self._assigned.add(name)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self._members.erase(name)
        self._deleted.add(name)

    def clear(self) -> None:
        """Deletes all tensors without reading them, and keeps the metadata."""
        for name in self:
            del self[name]

    def __contains__(self, name: object) -> bool:
        return _is_text(name) and self._members.contains(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._members.names())

    def __len__(self) -> int:
        return self._members.size()

    def __repr__(self) -> str:
        return f"<plica.Archive of {len(self)} in the {self.format} format>"


def load(
    path: Path,
    *,
    mmap: bool = False,
    dtype: DType | DTypeLike | None = None,
    shape: int | Sequence[int] | None = None,
    offset: int = 0,
    verify: bool = False,
) -> Any:
    """The `Tensor` of a file with one array, or the `Archive` of one with arrays by name.

    It reads npy, npz, safetensors, PyTorch's checkpoints, Zarr, HDF5, NetCDF4 and TIFF, an index of
    shards, and a folder of a model or of TIFF slices. Nothing in a file is ever run.
    Tensors are read into writable memory; `open` is for those that do not fit. `dtype` names the
    types that npy cannot: bfloat16 and float8. With `shape` too, the file is raw data from byte
    `offset` on. `mmap=True` maps the file privately, so writes never reach it, and `verify` then
    compares the checksums even of npz members over 8 MiB.

    >>> np.save("a.npy", np.arange(3))
    >>> plica.load("a.npy").tolist()
    [0, 1, 2]
    """
    members = _core._load(path, mmap, dtype, shape, offset, verify)
    return _contents(members, path, "load", mmap=mmap, dtype=dtype, verify=verify)


def open(
    path: Path,
    *,
    dtype: DType | DTypeLike | None = None,
    shape: int | Sequence[int] | None = None,
    offset: int = 0,
    verify: bool = False,
) -> Any:
    """Like `load`, but tensors are read-only and stay in the file, whatever their size.

    Work on them reads the parts that it needs, and raises `OSError` if the file has changed since.
    `verify` reads even an npz member of over 8 MiB when it is asked for, to compare its checksum.

    >>> np.save("a.npy", np.arange(5))
    >>> plica.open("a.npy")[::2].tolist()
    [0, 2, 4]
    """
    members = _core._open(path, dtype, shape, offset, verify)
    return _contents(members, path, "open", dtype=dtype, verify=verify)


def _contents(members: _core._Archive, path: Path, how: str, **options: Any) -> Tensor | Archive:
    if members.is_one_array():
        return members.load("")
    return Archive(members, path, how, options)


def save(
    path: Path,
    x: Tensor | ArrayLike | Mapping[str, Tensor | ArrayLike],
    order: Literal["C", "F"] | None = None,
    *,
    metadata: Mapping[str, str] | None = None,
    compress: bool | str | None = None,
    chunks: Sequence[int] | None = None,
    shards: Sequence[int] | None = None,
    zarr_format: int = 3,
    shard_size: int | str | None = None,
    memory: int | str = 256 << 20,
    progress: Callable[[int, int], object] | None = None,
) -> None:
    """Writes a tensor as .zarr, .tif or npy, or a mapping as .zarr, .h5, .npz or .safetensors.

    It works in `memory` bytes, whatever the size, and the old file stays whole until the new one
    is. `shard_size` splits safetensors into files of so many bytes. Both sizes may be text, such as
    "5MB" or "1.5GiB". `compress` is True, False or a codec, such as "zstd" or "gzip:9". `chunks`
    and `shards` are shapes. Attributes and the names of axes go along with what was opened, and a
    warning names any that cannot.
    An `Archive` keeps its metadata and its orders, unless others are given. `progress` is called
    now and then with the bytes that are done and all of them.

    Safetensors replace the earlier checkpoint of that name, whether it is one file or shards. Those
    of its files that the save reads remain, and a warning names them.

    >>> plica.save("b.npy", plica.arange(3).flip())
    >>> np.load("b.npy")
    array([2, 1, 0])
    """
    if metadata is not None and not isinstance(x, Mapping):
        raise ValueError(
            "save: a lone array has no metadata; save a mapping as .safetensors or .npz"
        )
    shard_size = None if shard_size is None else _byte_count("shard_size", shard_size)
    memory = _byte_count("memory", memory)
    contents = _members_of(x, metadata) if isinstance(x, Mapping) else x
    if not isinstance(compress, str):
        compress = "" if compress is None else "usual" if compress else "none"
    kept, left_out = _core._save(
        path, contents, order, compress, shard_size, memory, progress, chunks, shards, zarr_format
    )
    if left_out:
        warnings.warn(f"save: {left_out}", stacklevel=2)
    if kept:
        names = ", ".join(repr(os.fsdecode(each)) for each in kept)
        warnings.warn(
            "save: the files that it read remain beside the new checkpoint; "
            f"remove them before a loader finds them: {names}",
            stacklevel=2,
        )


def _byte_count(name: str, size: int | str) -> int:
    if isinstance(size, float):
        raise TypeError(f'save: {name} is {size!r}; give a whole number of bytes, or text: "5MB"')
    try:
        return _core._parse_bytes(size) if isinstance(size, str) else size
    except ValueError as error:
        raise ValueError(f"save: {name}: {error}") from None


def _members_of(tensors: Mapping[str, Any], metadata: Mapping[str, str] | None) -> _core._Archive:
    if metadata is None and isinstance(tensors, Archive):
        metadata = tensors.metadata
    for text in [*tensors, *(metadata or {}), *(metadata or {}).values()]:
        if not _is_text(text):
            raise TypeError(f"save: names and metadata are Unicode strings, and {text!r} is not")
    if isinstance(tensors, Archive):
        members = tensors._members.copy()
    else:
        members = _core._Archive()
        for name, tensor in tensors.items():
            try:
                members.set(name, tensor)
            except TypeError as error:
                raise TypeError(f"save {name!r}: {error}") from None
    if metadata is not None:
        members.metadata = dict(metadata)
    return members
