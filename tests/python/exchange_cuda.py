"""Sharing CUDA memory with the real PyTorch, CuPy and JAX. `./dev bench gpu` runs it."""

import multiprocessing

import cupy
import jax
import jax.numpy as jnp
import numpy as np
import plica
import pytest
import torch

NAMES = [name for name in plica.__all__ if isinstance(getattr(plica, name), plica.DType)]
NUMPY_NAMES = [name for name in NAMES if "float8" not in name and name != "bfloat16"]
SIDE = 4096


def delay():
    """Keeps PyTorch's current stream busy for tens of milliseconds."""
    torch.cuda._sleep(100_000_000)


@pytest.mark.parametrize("name", NAMES)
def test_pytorch_shares_every_type_in_both_directions(name):
    x = torch.arange(6).reshape(2, 3).to(getattr(torch, name)).cuda().T[1:]
    t = plica.asarray(x, copy=False)
    assert (t.device, t.dtype.name, t.strides) == ("cuda:0", name, x.stride())
    assert t.tolist() == x.cpu().tolist()
    t[0, 0] = 0
    back = torch.from_dlpack(t)
    assert (back.dtype, back.data_ptr(), back.stride()) == (x.dtype, x.data_ptr(), x.stride())
    assert x.cpu()[0, 0].item() == 0


@pytest.mark.parametrize("name", NUMPY_NAMES)
def test_cupy_shares_every_type_in_both_directions(name):
    x = cupy.arange(6).reshape(2, 3).astype(name).T[1:]
    t = plica.asarray(x, copy=False)
    assert (t.dtype.name, t.tolist()) == (name, x.tolist())
    back = cupy.from_dlpack(t.flip(0))
    assert (back.data.ptr, back.tolist()) == (x[::-1].data.ptr, x[::-1].tolist())


@pytest.mark.parametrize("name", NAMES)
def test_jax_shares_every_type_and_stays_immutable(name):
    jax.config.update("jax_enable_x64", True)
    x = jnp.asarray(np.arange(6).reshape(2, 3).astype(jnp.dtype(name)))
    for t in [plica.asarray(x, copy=False), plica.from_dlpack(x)]:
        assert (t.device, t.dtype.name, t.tolist()) == ("cuda:0", name, x.tolist())
        assert not t.is_writable
    back = jnp.from_dlpack(t.flip(1).T.contiguous())
    assert back.tolist() == np.asarray(x)[:, ::-1].T.tolist()


@pytest.mark.parametrize("offset", range(17))
def test_memory_at_any_offset_is_read_and_written(offset):
    x = torch.randint(256, (2, 1 << 20), dtype=torch.uint8, device="cuda")
    source, target = x[0, offset:][: 512 * 512].view(512, 512), x[1, 16 - offset :][: 512 * 512]
    for move in [lambda a: a.T, lambda a: a.flip(1), lambda a: a]:
        plica.from_dlpack(target).assign(move(plica.from_dlpack(source)).reshape(-1))
        assert torch.equal(target, move(source).reshape(-1))


@pytest.mark.parametrize("side_stream", [False, True])
def test_a_round_trip_waits_for_the_producer_but_not_the_host(side_stream):
    def round_trip(x):
        return torch.from_dlpack(plica.from_dlpack(x).permute(1, 0).contiguous())

    values = torch.rand(SIDE, SIDE, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream() if side_stream else None):
        for factor in [1, 2, 3]:  # The first turns compile and allocate, which may wait.
            delay()
            result = round_trip(values * factor).clone()
            busy = not torch.cuda.current_stream().query()
            assert torch.equal(result, values.T * factor)
            del result
    assert busy


def test_the_producer_cannot_reuse_memory_that_plica_has_yet_to_read():
    side = torch.cuda.Stream()
    for value in [1, 2, 3]:
        with torch.cuda.stream(side):
            t = plica.from_dlpack(torch.full((SIDE, SIDE), value, device="cuda"))
        delay()
        result = t.T.copy()
        del t
        with torch.cuda.stream(side):
            torch.full((SIDE, SIDE), 9, device="cuda")
        assert plica.all(result == value)


def test_plica_does_not_reuse_memory_that_the_consumer_has_yet_to_read():
    side = torch.cuda.Stream()
    for value in [1, 2, 3]:
        with torch.cuda.stream(side):
            x = torch.from_dlpack(plica.full((SIDE, SIDE), value, device="cuda").copy())
            delay()
            result = x.clone()
            del x
            plica.full((SIDE, SIDE), 9, device="cuda")
            assert (result == value).all()


def test_cupy_and_jax_wait_in_their_own_streams():
    for value in [1, 2, 3]:
        delay()
        with cupy.cuda.Stream(non_blocking=True):
            assert (cupy.from_dlpack(plica.full(SIDE, value, device="cuda")) == value).all()
        delay()
        assert (jnp.from_dlpack(plica.full(SIDE, -value, plica.int32, device="cuda")) < 0).all()


def test_what_cannot_be_shared_is_copied_on_the_device():
    t = plica.arange(6, device="cuda").reshape(2, 3).T.reshape(6)
    assert torch.from_dlpack(t).is_cuda
    assert torch.from_dlpack(t).tolist() == np.from_dlpack(t, device="cpu").tolist() == t.tolist()
    with pytest.raises(BufferError, match=r"call contiguous\(\) first"):
        t.__dlpack__(copy=False)
    assert torch.from_dlpack(plica.from_dlpack(torch.empty(0, 3).cuda()).T).shape == (3, 0)
    assert plica.from_dlpack(torch.ones(2).pin_memory()).device == "cpu"
    assert plica.from_dlpack(torch.ones(2).cuda(), device="cpu").tolist() == [1, 1]


def test_tensors_past_two_to_the_32_elements():
    x = torch.randint(256, (70_000, 65_536), dtype=torch.uint8, device="cuda")
    t = plica.from_dlpack(x)
    for move in [lambda a: a.T, lambda a: a.flip(1)[1:], lambda a: a.roll(5, 1) + 1]:
        assert torch.equal(torch.from_dlpack(move(t).contiguous()), move(x))
    assert plica.sum(t).item() == sum(part.sum().item() for part in x.split(10_000))
    assert torch.equal(torch.from_dlpack(plica.max(t, axis=0)), x.amax(0))
    assert t.cpu()[-1].tolist() == x[-1].tolist()


def test_exhausted_memory_leaves_the_device_usable():
    device = plica.Device("cuda")
    with pytest.raises(MemoryError, match="other libraries"):
        plica.empty(device.memory, plica.int8, device=device)
    assert plica.arange(3, device=device).flip().tolist() == [2, 1, 0]


def use_cuda():
    try:
        plica.ones(3, device="cuda")
    except (OSError, ValueError) as error:
        return str(error)


@pytest.mark.filterwarnings("ignore")
def test_a_forked_worker_is_told_to_spawn():
    assert use_cuda() is None
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert '"spawn"' in pool.apply(use_cuda)
