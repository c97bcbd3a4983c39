"""Sharing memory with the real PyTorch and JAX. `./dev exchange` runs this."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import plica
import pytest
import torch

NAMES = [name for name in plica.__all__ if isinstance(getattr(plica, name), plica.DType)]


@pytest.mark.parametrize("name", NAMES)
def test_pytorch_shares_every_type_in_both_directions(name):
    x = torch.arange(6).reshape(2, 3).to(getattr(torch, name)).T[1:]
    t = plica.asarray(x, x.dtype, copy=False)
    assert (t.dtype.name, t.strides, t.tolist()) == (name, x.stride(), x.tolist())
    t[0, 0] = 0
    back = torch.from_dlpack(t)
    assert (back.dtype, back.data_ptr(), back.stride()) == (x.dtype, x.data_ptr(), x.stride())
    assert x[0, 0].item() == 0


def test_pytorch_takes_any_chain_after_contiguous():
    x = torch.rand(4, 30, 40, 3)
    t = plica.asarray(x).flip(2).permute(0, 3, 1, 2).pad([(0, 0), (0, 0), (1, 1), (2, 2)])
    expected = torch.nn.functional.pad(x.flip(2).permute(0, 3, 1, 2), (2, 2, 1, 1))
    assert torch.equal(torch.from_dlpack(t.contiguous()), expected)


def test_pytorchs_lazy_flags_are_never_misread():
    z = torch.tensor([1 + 2j])
    assert plica.asarray(z.conj().imag).tolist() == [-2]
    assert plica.asarray(z.conj()).tolist() == [1 - 2j]
    with pytest.raises((BufferError, RuntimeError), match="detach"):
        plica.asarray(torch.ones(1, requires_grad=True))
    assert (plica.zeros(2) == torch.zeros(2)).tolist() == [True, True]


class Frames(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, i):
        frame = plica.full((720, 1280, 3), i, plica.uint8)
        return torch.from_dlpack(frame.flip(1).permute(2, 0, 1).contiguous())


@pytest.mark.filterwarnings("ignore")
def test_forked_data_loader_workers_keep_working():
    plica.set_num_threads(2)
    assert Frames()[1].max() == 1
    loader = torch.utils.data.DataLoader(
        Frames(), num_workers=2, multiprocessing_context="fork", timeout=120
    )
    assert [batch.unique().item() for batch in loader] == [0, 1, 2, 3]


@pytest.mark.parametrize("name", NAMES)
def test_jax_shares_every_type_and_stays_immutable(name):
    jax.config.update("jax_enable_x64", True)
    x = jnp.arange(6).reshape(2, 3).astype(name)
    for t in [plica.asarray(x, copy=False), plica.from_dlpack(x)]:
        assert (t.dtype.name, t.tolist()) == (name, x.tolist())
        assert np.asarray(t).ctypes.data == x.unsafe_buffer_pointer()
        assert not t.is_writable
    mine = t.flip(1).T.contiguous()
    back = jnp.from_dlpack(mine)
    assert back.tolist() == x[:, ::-1].T.tolist()
    assert back.unsafe_buffer_pointer() == np.asarray(mine).ctypes.data


def test_jax_takes_any_view_through_numpy():
    assert jnp.asarray(np.asarray(plica.arange(3).flip())).tolist() == [2, 1, 0]


def test_both_can_be_imported_after_plica():
    subprocess.run([sys.executable, "-c", "import plica, jax, torch"], check=True)
