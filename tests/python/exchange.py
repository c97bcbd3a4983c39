"""Sharing memory, results and files with the real PyTorch and JAX. `./dev exchange` runs this."""

import argparse
import json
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


def test_pytorch_takes_a_chain():
    x = torch.rand(4, 30, 40, 3)
    t = plica.asarray(x).flip(2).permute(0, 3, 1, 2).pad([(0, 0), (0, 0), (1, 1), (2, 2)])
    expected = torch.nn.functional.pad(x.flip(2).permute(0, 3, 1, 2), (2, 2, 1, 1))
    assert torch.equal(torch.from_dlpack(t), expected)


def forms_of(name):
    t = plica.arange(24).reshape(4, 6).astype(name).copy()
    unaligned = np.frombuffer(bytearray(b"\0" + t.tobytes()), np.asarray(t).dtype, offset=1)
    return {
        "plain": t,
        "turned": t.T,
        "flipped": t.flip(1),
        "flipped unit axis": t.flip(0)[:1],
        "gaps": t[1:, ::2],
        "column": t[:, 1:2],
        "broadcast": t[0].expand(2, 6),
        "flipped broadcast": t[0].flip().expand(2, 6),
        "windows": t.window(1, 3),
        "stack": t.T.reshape(-1),
        "pending": t.roll(1),
        "part": t.roll(1)[1:],
        "element": t[1, 1],
        "empty": t.flip()[:0],
        "unaligned": plica.asarray(unaligned).reshape(4, 6),
        "read-only": plica.asarray(t.tobytes()).reshape(24, t.itemsize).bitcast(name),
    }


TO_TORCH = [torch.asarray, torch.as_tensor, torch.tensor, torch.from_dlpack]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("convert", TO_TORCH)
def test_pytorch_takes_any_tensor(convert, name):
    for form, t in forms_of(name).items():
        expected = (t.shape, getattr(torch, name), t.tolist())
        x = convert(t)
        assert (x.shape, x.dtype, x.tolist()) == expected, form
        assert x.clone(memory_format=torch.contiguous_format).tolist() == t.tolist(), form
        assert x.data_ptr() % t.itemsize == 0, form


@pytest.mark.parametrize("convert", TO_TORCH)
def test_a_write_through_pytorch_harms_no_file_and_no_constant(convert, tmp_path):
    path, constant, frozen = tmp_path / "a.npy", bytes(5000), jnp.zeros(5000)
    np.save(path, np.zeros(50000))
    mapped = plica.asarray(np.load(path, mmap_mode="r"))
    for t in [mapped, mapped[:1].expand(3), plica.asarray(constant), plica.asarray(frozen)]:
        convert(t)[0] = 1
        assert not t.any()
    convert(plica.load(path, mmap=True))[0] = 1
    assert not np.load(path).any()


@pytest.mark.parametrize("convert", TO_TORCH)
def test_a_write_through_pytorch_reaches_no_result(convert):
    for view in [lambda t: t, lambda t: t.expand(2, 3), lambda t: t.window(0, 2)]:
        t = plica.zeros(3)
        before = t + 1
        x = convert(view(t))
        after = t + 1
        x[(0,) * x.ndim] = 9
        assert before.tolist() == after.tolist() == [1, 1, 1]


def test_pytorch_and_jax_take_the_requests_of_from_dlpack():
    for x in [torch.ones(2), jnp.ones(2)]:
        assert plica.from_dlpack(x, device="cpu", copy=False).tolist() == [1, 1]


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


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("convert", [jnp.from_dlpack, jnp.asarray])
def test_jax_takes_any_tensor(convert, name):
    jax.config.update("jax_enable_x64", True)
    for form, t in forms_of(name).items():
        x = convert(t)
        assert (x.shape, x.dtype.name, x.tolist()) == (t.shape, name, t.tolist()), form


def test_both_can_be_imported_after_plica():
    subprocess.run([sys.executable, "-c", "import plica, jax, torch"], check=True)


@pytest.mark.parametrize("method", ["linear", "cubic"])
@pytest.mark.parametrize("size", [(20, 31), (90, 17), (200, 131), (2, 2)])
def test_resized_floats_agree_with_pytorch(method, size):
    x = torch.rand((2, 3, 57, 64), dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.interpolate(x, size, mode=f"bi{method}", antialias=True)
    np.testing.assert_allclose(plica.resize(x, size, method=method), expected, 0, 1e-12)


SAVES = {
    "zip": {},
    "legacy": {"_use_new_zipfile_serialization": False},
    "protocol 5": {"pickle_protocol": 5},
    "legacy, protocol 4": {"_use_new_zipfile_serialization": False, "pickle_protocol": 4},
}


def assert_reads(path, expected):
    for archive in [plica.load(path), plica.open(path), plica.load(path, mmap=True)]:
        assert list(archive) == list(expected)
        for name, x in expected.items():
            t = archive[name]
            assert (f"torch.{t.dtype.name}", t.shape) == (str(x.dtype), x.shape), name
            assert t.tolist() == x.tolist(), name
    return archive


@pytest.mark.parametrize("how", SAVES)
@pytest.mark.parametrize("name", NAMES)
def test_checkpoints_of_every_type_and_layout_are_read(name, how, tmp_path):
    x = (torch.arange(120) % 7).reshape(2, 3, 4, 5).to(getattr(torch, name))
    tensors = {
        "plain": x,
        "tied": x,
        "channels last": x.contiguous(memory_format=torch.channels_last),
        "part": x[1, :, 1::2].mT,
        "scalar": x[1, 2, 3, 3],
        "broadcast": x[0, 0, 1].expand(3, 5),
        "empty": x[:0],
        "nothing": x.new_empty(0, 3),
        "parameter": torch.nn.Parameter(x, requires_grad=False),
    }
    torch.save(tensors, tmp_path / "a.pt", **SAVES[how])
    assert_reads(tmp_path / "a.pt", tensors)


@pytest.mark.parametrize("how", SAVES)
def test_a_training_checkpoint_is_read_with_its_optimizer(how, tmp_path):
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4))
    optimizer = torch.optim.AdamW(model.to(memory_format=torch.channels_last).parameters())
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [30])
    model(torch.rand(2, 3, 8, 8)).square().sum().backward()
    optimizer.step()
    parts = {"model": model, "optimizer": optimizer, "schedule": schedule}
    contents = {name: part.state_dict() for name, part in parts.items()}
    contents["args"] = argparse.Namespace(device=torch.device("cuda:1"), shape=torch.Size([2, 3]))
    torch.save(contents | {"epoch": 3, "dtype": torch.half}, tmp_path / "a.pt", **SAVES[how])
    expected = {f"model.{name}": x for name, x in contents["model"].items()}
    for number, state in contents["optimizer"]["state"].items():
        expected |= {f"optimizer.state.{number}.{name}": x for name, x in state.items()}
    metadata = assert_reads(tmp_path / "a.pt", expected).metadata
    for key, value in contents["optimizer"]["param_groups"][0].items():
        assert metadata[f"optimizer.param_groups.0.{key}"] == json.dumps(value)
    keys = ["epoch", "dtype", "schedule.milestones.30", "args.device", "args.shape", "format"]
    assert [metadata[key] for key in keys] == ["3", "torch.float16", "1", "cuda:1", "[2, 3]", "pt"]


@pytest.mark.parametrize("how", SAVES)
def test_lazy_flags_and_attributes_in_a_checkpoint_are_read(how, tmp_path):
    z, noted, parameter = torch.tensor([1 + 2j]), torch.ones(2), torch.nn.Parameter(torch.ones(1))
    noted.note, parameter.note = "a", "b"
    tensors = {"conj": z.conj(), "neg": z.clone().conj().imag, "x": noted, "p": parameter}
    torch.save(tensors, tmp_path / "a.pt", **SAVES[how])
    archive = assert_reads(tmp_path / "a.pt", tensors)
    assert archive.metadata == {"x.note": "a", "p.note": "b", "format": "pt"}


def test_a_checkpoint_without_checksums_is_read(tmp_path):
    torch.serialization.set_crc32_options(False)
    try:
        torch.save(torch.arange(5), tmp_path / "a.pt")
    finally:
        torch.serialization.set_crc32_options(True)
    assert_reads(tmp_path / "a.pt", {"tensor": torch.arange(5)})


@pytest.mark.parametrize("how", SAVES)
def test_a_module_and_a_sparse_tensor_are_refused_by_name(how, tmp_path):
    for contents, message in [
        (torch.nn.Linear(2, 2), r"torch.nn.modules.linear.Linear.*state_dict"),
        (torch.eye(2).to_sparse(), "_rebuild_sparse_tensor.*to_dense"),
    ]:
        torch.save(contents, tmp_path / "a.pt", **SAVES[how])
        with pytest.raises(ValueError, match=message):
            plica.load(tmp_path / "a.pt")
