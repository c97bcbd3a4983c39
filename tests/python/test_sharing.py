"""Who owns memory, and what is shared, copied or refused on the way in and out."""

import array
import ctypes
import gc
import hashlib
import io
import pickle
import weakref

import ml_dtypes
import numpy as np
import plica
import pytest


@pytest.mark.parametrize("take", [plica.asarray, plica.from_dlpack])
def test_the_owner_lives_as_long_as_anything_uses_it(take):
    a = np.arange(4)
    alive = weakref.ref(a)
    users = [take(a)[1:], take(a).pad(1), np.asarray(take(a)), np.from_dlpack(take(a))]
    del a
    while users:
        gc.collect()
        assert alive() is not None
        assert 3 in np.array(plica.asarray(users.pop()).copy())
    assert alive() is None


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack, memoryview])
def test_a_long_chain_of_round_trips_is_freed_without_recursion(export):
    a = np.zeros(3)
    alive, t = weakref.ref(a), plica.asarray(a)
    for _ in range(50000):
        t = plica.asarray(export(t))
    del a, t
    assert alive() is None


def test_round_trips_through_numpy_pile_up_nothing():
    first = plica.zeros(3)
    gone, second = weakref.ref(first), plica.asarray(np.asarray(first)[1:])
    del first
    assert gone() is None
    assert second.tolist() == [0, 0]


def test_copyto_fills_what_plica_cannot_show_to_be_writable():
    interleaved = np.lib.stride_tricks.as_strided(np.zeros(20), (3, 2), (16, 24))
    plica.copyto(interleaved, np.ones((3, 2)))
    assert interleaved.all()


def test_an_export_outlives_release():
    t = plica.arange(3)
    exported = np.asarray(t)
    t.release()
    assert exported.tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="released"):
        np.asarray(t)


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
    pending = plica.arange(4).pad(1)
    for t in [plica.arange(6).reshape(2, 3).T.reshape(6), pending[1:3]]:
        for export in [np.asarray, np.from_dlpack]:
            assert export(t).tolist() == t.tolist()
            assert not export(t).flags.writeable
            assert export(t, copy=True).flags.writeable
        with pytest.raises(ValueError, match="copy=False"):
            np.asarray(t, copy=False)
        with pytest.raises(BufferError, match="copy=False"):
            t.__dlpack__(copy=False)
        with pytest.raises(BufferError, match="contiguous"):
            memoryview(t)
    assert pending.is_pending
    np.asarray(pending)[0] = 7
    assert pending[0].item() == 7


def test_exporting_writable_memory_detaches_pending_work():
    t = plica.arange(3)
    rolled = t.roll(1)
    np.asarray(t)[...] = 0
    assert rolled.tolist() == [2, 0, 1]


def test_consumers_of_plain_bytes_get_only_contiguous_memory():
    t = plica.arange(6, dtype="u1").reshape(2, 3)
    assert hashlib.sha256(t).digest() == hashlib.sha256(bytes(range(6))).digest()
    with pytest.raises(BufferError, match="contiguous"):
        hashlib.sha256(t.T)
    io.BytesIO(b"abc").readinto(t[1])
    assert bytes(t.T) == b"\0a\1b\2c"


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

    def __dlpack__(self, **_):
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
    assert flags_of(t.__dlpack__(max_version=(1, 0))) == 1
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
