"""Transforms and patterns, judged by the einops package."""

import base64
import pickle
import random
import threading

import einops
import numpy as np
import plica
import pytest

NAMES = ["b", "c", "h", "w", "x", "pattern", "self", "höhe"]


def grouped(rng, items, ellipsis_in_groups):
    """One side of a pattern, and the items of each of its axes."""
    groups = []
    for item in items:
        joins = groups and rng.random() < 0.4
        if joins and (ellipsis_in_groups or "..." not in [item, *groups[-1]]):
            groups[-1].append(item)
        else:
            groups.append([item])
    for _ in range(rng.choice([0, 0, 1, 2])):
        groups.insert(rng.randint(0, len(groups)), rng.choice([[], ["1"], ["1", "1"]]))
    bare = [len(g) == 1 and (rng.random() < 0.9 or g == ["..."]) for g in groups]
    words = [g[0] if plain else f"({' '.join(g)})" for g, plain in zip(groups, bare, strict=True)]
    return " ".join(words), groups


def random_call(rng, repeating):
    names = rng.sample(NAMES, rng.randint(0, 5))
    value = {name: rng.choice([1, 2, 2, 3, 4]) for name in NAMES} | {"1": 1}
    items = names + ["..."] * (rng.random() < 0.4)
    left, groups = grouped(rng, rng.sample(items, len(items)), False)
    shape, sizes = [], {}
    for group in groups:
        if group == ["..."]:
            shape += [rng.choice([0, 1, 2, 2, 3]) for _ in range(rng.randint(0, 2))]
            continue
        shape.append(int(np.prod([value[item] for item in group])))
        named = [item for item in group if item != "1"]
        given = rng.sample(named, max(len(named) - (rng.random() < 0.8), 0))
        sizes |= {name: value[name] for name in given}
    if repeating:
        new = [name for name in NAMES if name not in names][: rng.randint(0, 2)]
        sizes |= {name: value[name] for name in new}
        items += new + rng.sample(["2", "2", "3"], rng.randint(0, 2))
    right, _ = grouped(rng, rng.sample(items, len(items)), True)
    return np.arange(int(np.prod(shape))).reshape(shape), f"{left} -> {right}", sizes


def by_einops(operation, array, pattern, sizes):
    # Its own arguments are not positional only, so the axes get other names.
    for name in ["pattern"]:
        pattern = pattern.replace(name, "renamed")
        sizes = {"renamed" if key == name else key: size for key, size in sizes.items()}
    return getattr(einops, operation)(array, pattern, **sizes)


@pytest.mark.parametrize("operation", ["rearrange", "repeat"])
def test_random_patterns_agree_with_einops(operation):
    for seed in range(2000):
        array, pattern, sizes = random_call(random.Random(seed), operation == "repeat")
        expected = by_einops(operation, array, pattern, sizes)
        results = [getattr(plica, operation)(array, pattern, **sizes)]
        if seed % 4 == 0:
            results.append(
                plica.Transform(pattern, **sizes)(np.asfortranarray(array).reshape(array.shape))
            )
        if array.ndim > 0 and len(array) > 0 and seed % 4 == 1:
            results.append(getattr(plica, operation)(list(array), pattern, **sizes))
        for result in results:
            assert np.array_equal(result, expected), (seed, pattern, array.shape, sizes)


def test_damaged_patterns_fail_where_einops_does():
    failures = 0
    for seed in range(3000):
        rng = random.Random(seed)
        operation = rng.choice(["rearrange", "repeat"])
        array, pattern, sizes = random_call(rng, rng.random() < 0.3)
        at = rng.randint(0, len(pattern))
        damage = rng.choice(["", "(", ")", " ", " c ", " 2 ", " 1 ", "_", ".", "->", " ... ", "-"])
        pattern = pattern[:at] + damage + pattern[at + rng.randint(0, 1) :]
        try:
            result = getattr(plica, operation)(array, pattern, **sizes)
        except ValueError:
            failures += 1
            with pytest.raises((einops.EinopsError, ValueError, KeyError, AssertionError)):
                print(seed, pattern, by_einops(operation, array, pattern, sizes).shape)
        else:
            # einops wants a space beside an ellipsis.
            expected = by_einops(operation, array, pattern.replace("...", " ... "), sizes)
            assert np.array_equal(result, expected), (seed, pattern)
    assert 1000 < failures < 2900


@pytest.mark.parametrize(
    "pattern", ["a b c d", "a _ _ d", "a ... d", "... (d)", "a b 1 5", "_ b () ..."]
)
def test_parse_shape_agrees_with_einops(pattern):
    array = np.zeros((2, 3, 1, 5))
    assert plica.parse_shape(array, pattern) == einops.parse_shape(array, pattern)


def test_results_share_memory_with_numpy():
    array = np.zeros((2, 3), int)
    plica.rearrange(array, "h w -> (w h)")[1] = 7
    assert array.tolist() == [[0, 0, 0], [7, 0, 0]]
    assert plica.rearrange([[1, 2.5]], "a b -> b a").tolist() == [[1.0], [2.5]]


def test_constants_are_ints_and_dims_are_values():
    n = plica.Dim("n", min=1, max=4096)
    heads = plica.Transform([n, 768]).reshape([n, 12, 64]).permute([1, 0, 2])
    assert (heads.shape, heads.strides) == ((12, n, 64), (64, 768, 1))
    assert type(heads.shape[0]) is int
    assert len({2 * n * 3, n * 6, np.int64(6) * n}) == 1
    assert ((n + 1).min, (n + 1).max, plica.Dim("k", min=None).min) == (2, 4097, None)
    assert (7 - n).bind(n=2) == (10 // n).bind(n=2) == (n / 2).substitute(n=10) == 5
    assert heads.views[0].mask is None
    assert heads.push(plica.View([2]).pad([(1, 0)])).bind(n=1).shape == (3,)
    for misuse in [lambda: n + 0.5, lambda: n < "a", lambda: heads.bind(n=1.5), lambda: range(n)]:
        with pytest.raises(TypeError):
            misuse()
    with pytest.raises(ValueError, match="may or may not be 0"):
        bool(n - 1)


def test_a_long_transform_runs_on_a_small_stack():
    transform, expected = plica.Transform((6, 35)), np.arange(210).reshape(6, 35)
    array = expected.copy()
    for _ in range(84):
        transform = transform.permute((1, 0)).reshape((6, 35)).flip(1)
        expected = expected.T.reshape(6, 35)[:, ::-1]
    results = [transform(array)]
    usual = threading.stack_size(128 << 10)
    thread = threading.Thread(target=lambda: results.append(transform(array)))
    thread.start()
    threading.stack_size(usual)
    thread.join()
    assert np.array_equal(results[1], expected)


def examples():
    n = plica.Dim("n", min=1, max=50)
    m = plica.Dim("m")
    framed = plica.Transform([n, 2 * m]).pad([(1, 0), (0, 0)]).window(1, 2, 3).flip(0).diagonal()
    return [
        (n + 1) / (2 * m) + n % 3,
        plica.Transform("c ... -> ... c r", r=2),
        plica.Transform("(h p) w -> h (w p)", p=2).then(plica.Transform([n, m])),
        framed.step([1, 2]).expand([3, 2, framed.step([1, 2]).shape[1]]),
    ]


def test_dims_and_transforms_survive_pickling():
    for example in examples():
        loaded = pickle.loads(pickle.dumps(example))
        assert (loaded, hash(loaded), repr(loaded)) == (example, hash(example), repr(example))
    with pytest.raises(ValueError, match="n=51 is out of bounds"):
        pickle.loads(pickle.dumps(examples()[2])).bind((102, 1))


STORED = """
gASVkAQAAAAAAABdlCiMDXBsaWNhLl9waWNrbGWUjAhsb2FkX2RpbZSTlIwBL5RoAyiMASuUaAMojAEqlEsCaAMojAh2YXJp
YWJsZZSMAW2USwCKCP////////9/dJRSlGgDjAEllGgDKIwIdmFyaWFibGWUjAFulEsBSzJ0lFKUSwOHlFKUdJRSlGgDKIwI
dmFyaWFibGWUaA1LAUsydJRSlEsBdJRSlGgDaAZLAmgDKIwIdmFyaWFibGWUaAhLAIoI/////////390lFKUh5RSlIeUUpRo
AYwMbG9hZF9wYXR0ZXJulJOUjBBjIC4uLiAtPiAuLi4gYyBylH2UjAFylEsCc4aUUpRoAYwObG9hZF90cmFuc2Zvcm2Uk5Qo
aANoBksCaAMojAh2YXJpYWJsZZSMAWiUSwCKCP////////9/dJRSlIeUUpRoAyiMCHZhcmlhYmxllIwBd5RLAIoI////////
/390lFKUhpRdlCiMBnNwbGljZZRLAEsChpRoAyiMCHZhcmlhYmxllGgqSwCKCP////////9/dJRSlEsCaAMojAh2YXJpYWJs
ZZRoMEsAigj/////////f3SUUpSHlIeUjAdwZXJtdXRllEsASwJLAYeUKYeUjAZzcGxpY2WUSwBLA4aUaAMojAh2YXJpYWJs
ZZRoKksAigj/////////f3SUUpRoA2gGSwJoAyiMCHZhcmlhYmxllGgwSwCKCP////////9/dJRSlIeUUpSGlIeUZWgDKGgG
SwFoAyiMCHZhcmlhYmxllGgqSwCKCP////////9/dJRSlGgDKIwIdmFyaWFibGWUjAFwlEsAigj/////////f3SUUpR0lFKU
aAMojAh2YXJpYWJsZZRoMEsAigj/////////f3SUUpSGlF2UaAMojAh2YXJpYWJsZZRoDUsBSzJ0lFKUaAMojAh2YXJpYWJs
ZZRoKksAigj/////////f3SUUpSGlGGMAJR9lGhSSwJzdJRSlGgoKGgDKIwIdmFyaWFibGWUaA1LAUsydJRSlGgDaAZLAmgD
KIwIdmFyaWFibGWUaAhLAIoI/////////390lFKUh5RSlIaUXZQojANwYWSUKShLAUsASwBLAHSUh5SMBndpbmRvd5RLAYWU
SwJLA4aUh5SMBGZsaXCUSwCFlCmHlIwIZGlhZ29uYWyUSwBLAYaUSwCFlIeUjARzdGVwlClLAUsChpSHlIwGc3BsaWNllEsA
SwCGlEsBhZSHlIwGZXhwYW5klClLA0sCaAOMAi8vlGgDaAVoA4wDbWlulGgDaAVoAyiMCHZhcmlhYmxllGgNSwFLMnSUUpRL
AYeUUpRoA4wCLy+UaANoBWgDaAZLAmgDKIwIdmFyaWFibGWUaAhLAIoI/////////390lFKUh5RSlEsBh5RSlEsDh5RSlIeU
UpRLAYeUUpRLAoeUUpSHlIeUZWgDKIwIdmFyaWFibGWUaA1LAUsydJRSlGgDaAZLAmgDKIwIdmFyaWFibGWUaAhLAIoI////
/////390lFKUh5RSlIaUXZRoY32UdJRSlGUu
"""


def test_a_stored_pickle_loads():
    assert pickle.loads(base64.b64decode(STORED)) == examples()
