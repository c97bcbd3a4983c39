"""Who owns memory, and what is shared, copied or refused on the way in and out."""

import array
import collections
import ctypes
import functools
import gc
import hashlib
import io
import os
import pickle
import sysconfig
import tracemalloc
import types
import weakref

import h5py
import ml_dtypes
import numpy as np
import plica
import pytest
from PIL import Image

DEVICE = os.environ.get("PLICA_TEST_DEVICE", "opencl")
FREE_THREADED = sysconfig.get_config_var("Py_GIL_DISABLED")


@pytest.mark.parametrize("take", [plica.asarray, plica.from_dlpack])
def test_the_owner_lives_as_long_as_anything_uses_it(take):
    a = np.arange(4)
    alive = weakref.ref(a)
    users = [take(a)[1:], take(a).data, np.asarray(take(a)), np.from_dlpack(take(a))]
    del a
    while users:
        gc.collect()
        assert alive() is not None
        assert 3 in np.array(plica.asarray(users.pop()).copy())
    assert alive() is None


def data_of(t):
    return t.data


def through_buffer(t):
    return np.frombuffer(t.data, t.dtype)


def through_interface(t):
    return np.asarray(types.SimpleNamespace(__array_interface__=t.__array_interface__))


EXPORTS = [np.asarray, np.from_dlpack, data_of, through_buffer, through_interface]


@pytest.mark.parametrize("export", EXPORTS)
def test_a_long_chain_of_round_trips_is_freed_without_recursion(export):
    a = np.zeros(3)
    alive, t = weakref.ref(a), plica.asarray(a)
    for _ in range(50000):
        t = plica.asarray(export(t))
    del a, t
    assert alive() is None


@pytest.mark.parametrize("export", [np.asarray, data_of, through_buffer, through_interface])
def test_round_trips_pile_up_nothing(export):
    class Allocated(ctypes.Structure):
        _fields_ = tuple((f"field{i}", ctypes.c_size_t) for i in range(10))

    def used():
        allocated = getattr(ctypes.CDLL(None), "mallinfo2", Allocated)
        allocated.restype = Allocated
        return allocated().field7 + tracemalloc.get_traced_memory()[0]

    t = plica.zeros(3)
    tracemalloc.start()
    before = used()
    for _ in range(20000):
        t = plica.asarray(export(t)[:])
    grown = used() - before
    tracemalloc.stop()
    assert grown < 200_000
    assert t.tolist() == [0, 0, 0]


def is_private(t):
    """Whether work on it waits."""
    return t.astype(t.dtype).is_pending


def test_memory_that_only_the_tensor_can_reach_counts_as_its_own():
    shared_bytes = bytes(5000)
    for make in [
        lambda: np.arange(5000),
        lambda: np.arange(5000).reshape(50, 100).T[1:],
        lambda: np.ones(5000, np.complex64),
        lambda: np.ones(5000, ml_dtypes.bfloat16),
        lambda: list(range(5000)),
        lambda: 1.5,
        lambda: shared_bytes,
        lambda: bytearray(5000),
        lambda: pickle.loads(pickle.dumps(plica.arange(5000), 4)),
        lambda: pickle.loads(pickle.dumps(plica.arange(5000), 5)),
    ]:
        t = plica.asarray(make())
        assert is_private(t) or FREE_THREADED, make()


@pytest.mark.parametrize("dtype", ["f8", "c8"])
@pytest.mark.parametrize(
    "keep",
    [
        lambda a: lambda: a,
        lambda a: a[:].view,
        lambda a: a.base.view,
        lambda a: functools.partial(np.asarray, memoryview(a)),
        lambda a: functools.partial(np.asarray, plica.asarray(a)),
        lambda a: np.from_dlpack(a).view,
        weakref.ref,
        lambda a: weakref.ref(a.base),
    ],
)
def test_any_other_way_to_an_array_keeps_it_exposed(keep, dtype):
    a = np.zeros(5000, dtype)[:]
    t, reach = plica.asarray(a), keep(a)
    del a
    total = t.sum()
    reach()[...] = 1
    assert (total.item(), t.sum().item()) == (0, 5000)


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("make", [plica.zeros, lambda n: plica.asarray(np.zeros(n))])
def test_memory_is_exposed_for_as_long_as_an_export_or_its_round_trip_lives(make, export):
    t = make(5000)
    holder = export(t)
    for _ in range(3):
        assert not is_private(t)
        holder = plica.asarray(holder)
        assert not is_private(t)
        holder = export(holder)
    del holder
    assert is_private(t) or FREE_THREADED


def test_copyto_fills_what_plica_cannot_show_to_be_writable():
    interleaved = np.lib.stride_tricks.as_strided(np.zeros(20), (3, 2), (16, 24))
    plica.copyto(interleaved, np.ones((3, 2)))
    assert interleaved.all()


@pytest.mark.parametrize("size", [3, 1 << 17])
@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_shares_and_outlives_release(export, size):
    t = plica.arange(size)
    exported = export(t)
    exported[0] = 7
    assert t[0] == 7
    t.release()
    with pytest.raises(ValueError, match="released"):
        export(t)
    del t
    others = [plica.full(size, -1) for _ in range(3)]
    assert exported.tolist() == [7, *range(1, size)]
    assert others[0][0] == -1


def test_buffers_are_shared():
    for buffer in [bytearray(3), array.array("q", [0] * 3), (ctypes.c_long * 3)()]:
        plica.asarray(buffer, copy=False)[1] = 5
        assert buffer[1] == 5
    assert not plica.asarray(b"abc").is_writable


def test_read_only_and_broadcast_arrays_are_shared_and_refuse_writes():
    a = np.arange(3)
    t = plica.asarray(np.broadcast_to(a, (2, 3)), copy=False)
    assert t.strides == (0, 1)
    with pytest.raises(ValueError, match="read-only"):
        t[0, 0] = 1
    assert not np.asarray(plica.asarray(a).expand((2, 3))).flags.writeable


def test_a_field_of_records_is_shared():
    records = np.zeros(3, [("flag", "u1"), ("value", "f4")])
    t = plica.asarray(records["value"], copy=False)
    t[1:] = 2.5
    assert records.tolist() == [(0, 0), (0, 2.5), (0, 2.5)]
    assert t.tolist() == [0, 2.5, 2.5]


@pytest.mark.parametrize(
    "dtype", [">i4", ">f2", ">c16", np.dtype(ml_dtypes.bfloat16).newbyteorder()]
)
def test_big_endian_data_is_copied_at_once(dtype):
    native = np.array([[1, 256], [-2, 3]], np.dtype(dtype).newbyteorder("="))
    a = native.byteswap().view(dtype).T
    t = plica.asarray(a)
    with pytest.raises(ValueError, match="machine's order"):
        plica.asarray(a, copy=False)
    a[...] = 0
    assert t.tolist() == [[1, -2], [256, 3]]


def test_asarray_copies_only_when_asked_or_forced():
    a = np.arange(6).reshape(2, 3)
    copies = [plica.asarray(a, copy=True), plica.asarray(a, "f4"), plica.asarray(a, order="F")]
    assert np.shares_memory(plica.asarray(a, plica.int64, "C"), a)
    assert plica.asarray(a.T, copy=True).is_col_major_contiguous
    a[0, 0] = 9
    assert [t[0, 0].item() for t in copies] == [0, 0, 0]
    for obj, options in [([1], {}), (1.5, {}), (a, {"dtype": "f4"}), (a, {"order": "F"})]:
        with pytest.raises(ValueError, match="copy=False"):
            plica.asarray(obj, **options, copy=False)


def test_lists_and_scalars_get_numpys_types():
    for value in [True, 1, 2**63, 1.5, 1j, [[1, 2.5]], [], np.float16(2), range(3)]:
        assert plica.asarray(value).dtype == np.asarray(value).dtype
        assert plica.asarray(value).tolist() == np.asarray(value).tolist()
    assert plica.asarray([2**64 - 1, 1], plica.uint64).tolist() == [2**64 - 1, 1]
    assert plica.asarray([1.5], plica.bfloat16).dtype == ml_dtypes.bfloat16
    assert plica.asarray([plica.arange(2), plica.arange(2).flip()]).tolist() == [[0, 1], [1, 0]]


def test_what_no_strides_describe_exports_as_a_read_only_copy():
    huge = plica.arange(4).pad(1 << 40)
    for t in [plica.arange(6).reshape(2, 3).T.reshape(6), huge[1:3]]:
        for export in [np.asarray, np.from_dlpack]:
            assert export(t).tolist() == t.tolist()
            assert not export(t).flags.writeable
            assert export(t, copy=True).flags.writeable
        with pytest.raises(ValueError, match="copy=False"):
            np.asarray(t, copy=False)
        with pytest.raises(BufferError, match="copy=False"):
            t.__dlpack__(copy=False)
        with pytest.raises(BufferError, match="contiguous"):
            data_of(t)
        assert through_interface(t).tolist() == t.tolist()
        assert not through_interface(t).flags.writeable
        with pytest.raises(ValueError, match="WRITEABLE"):
            through_interface(t).setflags(write=True)
    assert huge.is_pending


def test_a_part_of_a_pending_tensor_is_shared_as_if_it_were_memory():
    pending = plica.arange(4).pad(1)
    part = np.asarray(pending[1:3])
    part[0] = 7
    pending += 1
    assert pending.tolist() == [1, 8, 2, 3, 4, 1]
    assert part.tolist() == [8, 2]


def test_exporting_writable_memory_detaches_pending_work():
    t = plica.arange(3)
    rolled = t.roll(1)
    np.asarray(t)[...] = 0
    assert rolled.tolist() == [2, 0, 1]


def test_consumers_of_plain_bytes_get_only_contiguous_memory():
    t = plica.arange(6, dtype="u1").reshape(2, 3)
    assert hashlib.sha256(t.data).digest() == hashlib.sha256(bytes(range(6))).digest()
    with pytest.raises(BufferError, match="contiguous"):
        hashlib.sha256(t.T.data)
    io.BytesIO(b"abc").readinto(t[1].data)
    assert bytes(t.T.data) == b"\0a\1b\2c"
    with pytest.raises(TypeError):
        memoryview(t)
    with pytest.raises(BufferError, match="no format for bfloat16"):
        data_of(t.astype(plica.bfloat16))
    assert t.expand(2, 2, 3).data.readonly


def forms_of(a):
    """Tensors with the values of `a` that lie in memory in every way, or not at all."""
    t = plica.asarray(a).copy()
    frozen = a.copy()
    frozen.flags.writeable = False
    return {
        "plain": t,
        "turned": t.copy("F"),
        "flipped": t.flip().copy().flip(),
        "gaps": plica.stack([t, t], -1).copy()[..., 1],
        "stack": t.reshape(2, -1).copy("F").reshape(a.shape),
        "pending": t.roll(1).roll(-1),
        "part": plica.stack([t, t])[1],
        "read-only": plica.asarray(frozen),
        "device": t.to(DEVICE),
    }


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefdFD", ml_dtypes.bfloat16, ml_dtypes.float8_e5m2])
def test_every_tensor_gives_numpys_bytes_and_array(dtype):
    a = np.arange(15 * 4).reshape(15, 4).astype(dtype)
    for export, expected in [
        (bytes, a.tobytes()),
        (lambda t: t.tobytes("F"), a.tobytes("F")),
        (lambda t: np.asarray(t).tobytes(), a.tobytes()),
        (lambda t: np.asarray(t).dtype, a.dtype),
    ]:
        for form, t in forms_of(a).items():
            assert export(t) == expected, form
    for part in [a[:0], a[1, 1, ...], np.broadcast_to(a[0], (2, 4))]:
        assert bytes(plica.asarray(part)) == part.tobytes()
        np.testing.assert_array_equal(np.asarray(plica.asarray(part)), part, strict=True)


@pytest.mark.parametrize("shape", [(5, 6), (5, 6, 2), (5, 6, 3), (5, 6, 4)])
def test_pillow_takes_any_image(shape):
    a = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for form, t in forms_of(a).items():
        assert not hasattr(t, "__array_struct__")  # Only NumPy's own look-up hides the interface.
        assert Image.fromarray(t) == Image.fromarray(a), form
    assert Image.fromarray(plica.asarray(a[:1]).expand(shape)).size == (6, 5)


def test_a_look_at_the_interface_computes_nothing():
    t = plica.ones(1).expand((2**25, 2**25)) + 1
    assert t.__array_interface__["shape"] == t.shape
    assert t[1:].__array_interface__["strides"] == (2**28, 8)
    assert t.is_pending
    with pytest.raises(MemoryError):
        np.asarray(t)


def test_a_negative_stride_goes_through_dlpack_as_a_copy():
    t = plica.arange(6).reshape(2, 3)
    assert np.from_dlpack(t.flip(1)).strides == (24, 8)
    assert np.from_dlpack(t.flip(1)).tolist() == [[2, 1, 0], [5, 4, 3]]
    assert flags_of(t.flip(1).__dlpack__(max_version=(1, 0))) == 3
    with pytest.raises(BufferError, match="negative"):
        np.from_dlpack(t.flip(1), copy=False)
    for unstepped in [t.flip(0)[:1], t.flip()[:0]]:
        assert min(np.from_dlpack(unstepped, copy=False).strides) >= 0
    assert np.shares_memory(np.asarray(t.flip(1), copy=False), t)


class Quantity(np.ndarray):
    unit = "km"


class Wrapper:
    """Gives its array to NumPy whatever `copy` says."""

    def __init__(self, make):
        self.make = make

    def __array__(self, dtype=None, copy=None):
        return self.make()


MASKED = np.ma.array([1, 100, 3], mask=[False, True, False])


@pytest.mark.parametrize(
    "use",
    [
        plica.mean,
        plica.asarray,
        lambda x: plica.asarray(x, float),
        lambda x: plica.asarray([[x], [x]]),
        lambda x: plica.asarray(collections.deque([x])),
        lambda x: plica.asarray(Wrapper(lambda: x)),
        lambda x: plica.stack([x, x]),
        lambda x: plica.rearrange(x, "n -> n 1"),
        lambda x: plica.ones(3) + x,
        lambda x: plica.ones(3) == x,
        lambda x: plica.ones(3).assign(x),
        lambda x: plica.ones(200)[x],
        plica.from_dlpack,
    ],
)
def test_a_mask_or_a_unit_is_never_dropped(use):
    with pytest.raises(TypeError, match="filled"):
        use(MASKED)
    with pytest.raises(TypeError, match="unit 'km'"):
        use(np.arange(3).view(Quantity))


def test_what_loses_nothing_is_taken_and_numpy_keeps_the_mask():
    for masked in [np.ma.masked, [1, np.ma.masked], list(MASKED)]:
        with pytest.raises(TypeError, match="filled"):
            plica.asarray(masked)
    assert plica.mean(MASKED.filled(2)) == plica.mean(np.ma.array([1, 2, 3], mask=False)) == 2
    assert plica.asarray(np.arange(2).view(np.recarray)).tolist() == [0, 1]
    assert (MASKED + plica.ones(3)).tolist() == [2, None, 4]
    assert np.add(plica.ones(3), MASKED).tolist() == [2, None, 4]
    endless = []
    endless += [endless, endless]
    with pytest.raises(ValueError, match="nested"):
        plica.asarray(endless)


def test_a_container_that_copies_cannot_be_shared(tmp_path):
    a = np.arange(6, dtype=np.uint8).reshape(2, 3)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset("a", data=a)
        for container in [dataset, Image.fromarray(a), Wrapper(lambda: a.T.copy().T)]:
            with pytest.raises(ValueError, match="copy"):
                plica.asarray(container, copy=False)
            with pytest.raises(TypeError):
                plica.copyto(container, a)
            assert plica.asarray(container).tolist() == a.tolist()
            assert plica.ascontiguousarray(container).tolist() == a.tolist()
    assert np.shares_memory(plica.asarray(Wrapper(lambda: a[1:]), copy=False), a)


def test_pickle_sends_memory_out_of_band():
    t = plica.zeros((300, 200), order="F")
    buffers = []
    data = pickle.dumps(t, 5, buffer_callback=buffers.append)
    twin = pickle.loads(data, buffers=buffers)
    assert len(data) < 200
    assert twin.strides == t.strides
    assert np.shares_memory(twin, t)
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(data, buffers=[b"short"])


def test_a_stored_pickle_keeps_loading():
    stored = b"cplica._pickle\nload\n(C\x04\x01\x00\x00\x01Vint16\n(I1\nI2\ntVF\ntR."
    assert pickle.loads(stored).tolist() == [[1, 256]]


class Producer:
    """Offers int32 memory through a hand-made versioned DLPack capsule."""

    class Managed(ctypes.Structure):
        _fields_ = (
            ("version", ctypes.c_uint32 * 2),
            ("context", ctypes.c_void_p),
            ("deleter", ctypes.c_void_p),
            ("flags", ctypes.c_uint64),
            ("data", ctypes.c_void_p),
            ("device", ctypes.c_int32 * 2),
            ("ndim", ctypes.c_int32),
            ("code", ctypes.c_uint8),
            ("bits", ctypes.c_uint8),
            ("lanes", ctypes.c_uint16),
            ("shape", ctypes.c_void_p),
            ("strides", ctypes.c_void_p),
            ("byte_offset", ctypes.c_uint64),
        )

    NAME = b"dltensor_versioned"
    everyone = []  # noqa: RUF012 - without a deleter, a producer must outlive its tensors.

    def __init__(self, shape, strides=None, **fields):
        self.everyone.append(self)
        self.memory = np.arange(1, 7, dtype=np.int32)
        self.shape, self.strides = np.array(shape, np.int64), np.array(strides or [], np.int64)
        self.managed = self.Managed(
            **{"version": (1, 0), "device": (1, 0), "bits": 32, "lanes": 1, **fields},
            data=self.memory.ctypes.data,
            ndim=len(shape),
            shape=self.shape.ctypes.data,
            strides=self.strides.ctypes.data if strides else None,
        )

    def __dlpack__(self, **request):
        self.request = request
        signature = ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
        new = ctypes.PYFUNCTYPE(*signature)(("PyCapsule_New", ctypes.pythonapi))
        return new(ctypes.addressof(self.managed), self.NAME, None)


def flags_of(capsule):
    signature = ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
    pointer = ctypes.PYFUNCTYPE(*signature)(("PyCapsule_GetPointer", ctypes.pythonapi))
    return Producer.Managed.from_address(pointer(capsule, Producer.NAME)).flags


def test_dlpack_import_honours_the_byte_offset_and_null_strides():
    assert plica.from_dlpack(Producer([4], byte_offset=8)).tolist() == [3, 4, 5, 6]


def test_dlpack_import_honours_the_read_only_flag():
    producer = Producer([3], flags=1)
    with pytest.raises(ValueError, match="destination is read-only"):
        plica.from_dlpack(producer)[0] = 9
    assert producer.memory[0] == 1


def test_dlpack_import_passes_on_the_device_and_the_ban_on_copies():
    producer = Producer([3])
    plica.from_dlpack(producer)
    assert producer.request.keys() == {"max_version"}
    producer.__dlpack_device__ = lambda: (2, 0)
    assert plica.from_dlpack(producer, device="cpu", copy=False).tolist() == [1, 2, 3]
    assert producer.request == {"max_version": (1, 1), "dl_device": (1, 0), "copy": False}

    copier = Producer([3], flags=2)
    assert plica.from_dlpack(copier).tolist() == [1, 2, 3]
    assert plica.asarray(Producer([3], flags=3), copy=True).is_writable
    with pytest.raises(BufferError, match="gave a copy"):
        plica.from_dlpack(copier, copy=False)
    with pytest.raises(ValueError, match="gave a copy"):
        plica.asarray(copier, copy=False)


def test_dlpack_import_asks_an_old_producer_for_nothing():
    a = np.arange(3)
    old = types.SimpleNamespace(__dlpack__=lambda stream=None: a.__dlpack__())
    assert np.shares_memory(plica.from_dlpack(old, device="cpu", copy=False), a)


def test_a_producers_refusal_to_share_is_each_functions_own_error():
    producer = types.SimpleNamespace(__dlpack__=plica.arange(3).flip().__dlpack__)
    with pytest.raises(BufferError, match="negative"):
        plica.from_dlpack(producer, copy=False)
    with pytest.raises(ValueError, match="negative"):
        plica.asarray(producer, copy=False)


@pytest.mark.parametrize("unit_stride", [1, -(2**63)])
def test_dlpack_import_ignores_the_strides_of_unit_axes(unit_stride):
    producer = Producer([1, 2, 3], [unit_stride, 3, 1])
    t = plica.from_dlpack(producer)
    assert t.tolist() == [[[1, 2, 3], [4, 5, 6]]]
    assert np.shares_memory(t.contiguous(), producer.memory)


@pytest.mark.parametrize(
    ("shape", "fields", "error"),
    [
        ([2], {"device": (10, 0)}, BufferError),
        ([2], {"version": (2, 0)}, BufferError),
        ([2], {"lanes": 2}, TypeError),
        ([-2], {}, ValueError),
    ],
)
def test_dlpack_import_refuses_what_it_cannot_read(shape, fields, error):
    with pytest.raises(error):
        plica.from_dlpack(Producer(shape, **fields))


def test_dlpack_export_follows_the_consumers_version():
    t = plica.asarray(b"abc")
    assert flags_of(t.__dlpack__(max_version=(1, 0))) == 3
    assert flags_of(t.__dlpack__(max_version=(1, 0), copy=False)) == 1
    assert flags_of(plica.ones(1).expand(3).__dlpack__(max_version=(1, 0))) == 1
    assert flags_of(t.__dlpack__(max_version=(1, 0), copy=True)) == 2
    old = t.__dlpack__()
    assert '"dltensor"' in repr(old)
    assert not np.shares_memory(plica.from_dlpack(old), t)
    with pytest.raises(BufferError, match="unused capsule"):
        plica.from_dlpack(old)
    with pytest.raises(BufferError, match="read-only"):
        t.__dlpack__(max_version=(0, 8), copy=False)
    with pytest.raises(BufferError, match="is on cpu"):
        t.__dlpack__(dl_device=(2, 0))


@pytest.mark.parametrize("code", "?bBhHiIlLqQefdFD")
def test_an_array_arrives_as_its_buffer_does(code):
    array = np.arange(24).astype(code).reshape(4, 6)
    for view in [
        array,
        array[::-1, 1::2].T,
        array[:0],
        array[1, 2, ...],
        np.broadcast_to(array, (2, 4, 6)),
    ]:
        ours, theirs = plica.asarray(view), plica.asarray(memoryview(view))
        assert (ours.dtype, ours.is_writable) == (theirs.dtype, theirs.is_writable)
        assert ours.tolist() == theirs.tolist() == view.tolist()
