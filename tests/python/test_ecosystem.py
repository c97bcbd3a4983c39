"""Other libraries' calls on tensors give tensors, with the values that they give on arrays."""

import math
import subprocess
import sys

import einops
import numpy as np
import pandas as pd
import plica
import pytest
import scipy
import sklearn
import xarray as xr
from numpy.testing import assert_allclose

CALLS = [
    'cube.mean("time")',
    'cube.std("time", ddof=1)',
    'cube.max("x")',
    'cube.argmax("x")',
    'cube.cumsum("time")',
    "cube.where(cube > 0.5)",
    "cube.round(2)",
    "cube.shift(x=1)",
    "cube.pad(x=1)",
    "cube.coarsen(x=2, y=2).mean()",
    "cube.rolling(time=3).mean()",
    'cube.groupby("time.month").mean()',
    'cube.weighted(cube.y).mean("y")',
    "cube.chunk(time=6).mean().compute()",
    "scipy.special.logsumexp(x, axis=0)",
    "scipy.special.softmax(x, axis=0)",
    "scipy.stats.zscore(x)",
    "scipy.stats.pearsonr(x[:, 0], x[:, 1]).statistic",
    "scipy.fft.rfft(x)",
    "scipy.signal.fftconvolve(x, x)",
    "scipy.integrate.trapezoid(x)",
    "sklearn.preprocessing.StandardScaler().fit_transform(x)",
    'abs(sklearn.decomposition.PCA(2, svd_solver="full").fit_transform(x))',
    'sklearn.linear_model.Ridge(solver="svd").fit(x, x[:, 0]).predict(x)',
    "sklearn.metrics.r2_score(x[:, 0], x[:, 1])",
    "sklearn.metrics.accuracy_score(labels, labels)",
    'einops.rearrange(x, "a b -> b a")',
    'cube.sum(["x", "y"], min_count=1)',
    'cube.median("time")',
    'cube.quantile([0.1, 0.5], "time")',
    'cube.var("x", skipna=False)',
    'cube.min("y") + cube.prod("y") + cube.count("y")',
    'cube.quantile(0.4, "x", method="nearest")',
    'cube.diff("time")',
    "cube.fillna(0).clip(0.2, 0.7)",
    'cube.dropna("time")',
    "cube.isin([0.5, 1.0]) | cube.isnull()",
    "cube.isel(x=[3, 1]).sel(y=slice(2, 5))",
    'cube.sortby("y", ascending=False)',
    "cube.roll(x=2).transpose()",
    'cube.stack(z=["y", "x"]).unstack()',
    'cube.resample(time="YS").mean()',
    'cube.groupby("time.season") - cube.groupby("time.season").mean()',
    "cube.rolling(x=3, center=True, min_periods=1).std()",
    'cube.dot(cube.isel(time=1), dim="x")',
    'cube.integrate("y")',
    "cube.reindex(y=[1, 20])",
    'xr.concat([cube, cube], "run")',
    "xr.where(cube > 0.5, np.exp(cube), -cube)",
    "xr.corr(cube, cube * cube, dim='x')",
    "xr.full_like(cube, 2)",
    "scipy.special.log_softmax(x, axis=1)",
    "scipy.special.erf(x) + scipy.special.gammaln(x)",
    "scipy.stats.skew(x) + scipy.stats.kurtosis(x) + scipy.stats.sem(x) + scipy.stats.gmean(x)",
    "scipy.stats.ttest_ind(x[:, 0], x[:, 1]).pvalue",
    "scipy.stats.entropy(x)",
    "scipy.stats.rankdata(x, axis=0)",
    "scipy.stats.quantile(x, 0.3)",
    "scipy.stats.describe(x).variance",
    "scipy.fft.dct(x)",
    "scipy.signal.convolve(x[:, 0], x[:5, 1])",
    "scipy.ndimage.gaussian_filter(x, 1)",
    "scipy.integrate.cumulative_trapezoid(x) + scipy.integrate.simpson(x[0])",
    "scipy.cluster.vq.whiten(x)",
    "sklearn.preprocessing.MinMaxScaler().fit_transform(x)",
    "sklearn.preprocessing.normalize(x)",
    "sklearn.preprocessing.PolynomialFeatures().fit_transform(x)",
    "sklearn.preprocessing.LabelEncoder().fit_transform(labels)",
    "sklearn.discriminant_analysis.LinearDiscriminantAnalysis().fit(x, labels).predict_proba(x)",
    "sklearn.naive_bayes.GaussianNB().fit(x, labels).predict(x)",
    "sklearn.model_selection.train_test_split(x, random_state=0)[0]",
    "sklearn.metrics.pairwise.rbf_kernel(x)",
    "sklearn.metrics.mean_squared_error(x[:, 0], x[:, 1])",
    "sklearn.metrics.f1_score(labels, labels[::-1])",
    "sklearn.metrics.confusion_matrix(labels, labels[::-1])",
    "sklearn.metrics.log_loss(labels, x[:, 0])",
    'einops.reduce(x, "(a 2) b -> b a", "mean")',
    'einops.repeat(x, "a b -> a (r b)", r=2)',
    'einops.einsum(x, x, "rows a, rows b -> a b")',
    'einops.unpack(*einops.pack([x, x[:, 0]], "a *"), "a *")[1]',
    'einops.rearrange([x, x], "n a b -> a (n b)")',
]
NUMPY_CALLS = [
    "np.ones(6) + x",
    "np.ones((2, 50)) @ x",
    "np.cbrt(x) + np.rint(x * 9) + np.power(x, 2)",
    "np.add.reduce(x) + np.maximum.accumulate(x)",
    "np.sum(x, 0, None, None, True) + np.mean(x, dtype=np.float32) + np.std(x, ddof=1)",
    "np.sum(x, where=x > 0.5, initial=1)",
    "np.max(x, 1) + np.amin(x, axis=1) + np.argmax(x, 1)",
    "np.nanmean(x, 0) + np.nanstd(x, 0) + np.nanmax(x, 0) + np.nanargmin(x, 0)",
    "np.median(x, 0) + np.percentile(x, 30, 0) + np.quantile(x, 0.2, 0, method='lower')",
    "np.cumsum(x) + np.cumprod(x, 1).ravel()",
    "np.sort(x, 0) + np.argsort(x, kind='stable') + np.sort(x, None).reshape(50, 6)",
    "np.concatenate([x, np.ones((1, 6))]) + np.vstack([x, x[0]])",
    "np.hstack([x, x]) + np.tile(x, 2) + np.repeat(x, 2, 1) + np.stack([x, x], 1).reshape(50, 12)",
    "np.transpose(x) + np.swapaxes(x, 0, 1) + np.moveaxis(x, 0, 1) + np.reshape(x, (6, 50))",
    "np.reshape(x, (6, 50), order='F')",
    "np.roll(np.flip(x, 0), 2) + np.tril(x, 1) + np.squeeze(np.expand_dims(x, 0))",
    "np.pad(x, 1) + np.pad(x, (2, 0), 'edge') + np.pad(x, 1, constant_values=(1, 2))",
    "np.split(x, [2, 9])[1] + np.array_split(x, 7)[1] + np.split(x, 50)[3]",
    "np.take(x, [3, 1]) + np.take(x, [400, 1], mode='wrap')",
    "np.take_along_axis(x, np.argsort(x, 0), 0)",
    "np.where(x > 0.5, x, 0) + np.clip(x, 0.2, None) + np.round(x, 2) + np.around(x * 99, -1)",
    "np.where(x > 0.5)[1] + np.nonzero(x > 0.5)[0]",
    "np.diff(x, 2, 0)",
    "np.clip(labels.astype('i1'), np.array([200]), np.int64(300))",
    "np.nan_to_num(np.float32(np.nan) * x.astype('f4'), nan=np.float64(2))",
    "np.nan_to_num(x[0, :2] + complex(np.nan, np.inf), nan=np.array([3, 4]), posinf=1)",
    "np.histogram(np.round(x, 1).astype('f4') + 0.1, 10)[0]",
    "np.histogram(x.astype('f4'), 3, np.array([0, 3.0]))[1]",
    "np.quantile(labels + 2**60, 1) + np.quantile(labels, [0, 1])",
    "np.quantile(x.astype('f4'), np.float32(0.5))",
    "np.array_split(x, 4.0)[1]",
    "np.tril(x[0]) + np.roll(x[0], (1, 2)) + np.sum(x[0, 0], axis=0)",
    "x[np.zeros(0, bool)]",
    "x.T[::-1][[1, 5], [2, 0]] + x[::2, 1:][[[1], [24]], [2, 4]]",
    "np.dot(x.T, x) + np.einsum('ni,nj', x, x, optimize=True) + np.outer(x[0], x[1]) + np.trace(x)",
    "np.isclose(x, 0.5, atol=0.1) ^ np.isin(labels, [1])[:, None]",
    "np.unique(labels, return_counts=True)[1] + np.bincount(labels)",
    "np.histogram(x, 4)[0] + np.searchsorted(np.sort(x[0]), x[1, :4])",
    "np.zeros_like(x) + np.full_like(x, 2, np.int8) + np.copy(x)",
    "np.nan_to_num(np.where(x > 0.5, np.nan, x), nan=2)",
    "np.linalg.norm(x, axis=0) + np.linalg.svd(x).S + np.fft.fft(x[0]).real",
    "np.lib.stride_tricks.sliding_window_view(x, (2, 3))",
    "x.transpose(1, 0).flatten() + x.transpose().ravel() + x.swapaxes(0, -1).cumsum()",
    "x.clip(max=0.5).round(1).conj().repeat(2, 0).take([1, 5], 0) + x.argsort(0)[:2]",
]


def evaluated(code, convert):
    rng = np.random.default_rng(0)
    data = rng.random((24, 8, 12))
    data[2, 3, 4] = np.nan
    coordinates = {
        "time": pd.date_range("2000", periods=24, freq="MS"),
        "y": range(8),
        "x": range(12),
    }
    names = {"np": np, "xr": xr, "scipy": scipy, "sklearn": sklearn, "einops": einops}
    names["cube"] = xr.DataArray(convert(data), coordinates)
    names["x"], names["labels"] = convert(rng.random((50, 6))), convert(rng.integers(0, 2, 50))
    with sklearn.config_context(array_api_dispatch=True):
        result = eval(code, names)
    return result.data if isinstance(result, xr.DataArray) else result


@pytest.mark.parametrize("code", CALLS + NUMPY_CALLS)
def test_a_call_gives_a_tensor_with_numpys_values(code):
    got, expected = evaluated(code, lambda a: plica.asarray(a).copy()), evaluated(code, np.asarray)
    assert isinstance(got, float if type(expected) is float else plica.Tensor)
    assert_allclose(np.asarray(got), np.asarray(expected), 1e-6, 1e-12, strict=True)


def test_numpys_functions_stay_pending():
    t = plica.ones((300, 300)).copy()
    assert np.sum(np.clip(np.exp(np.transpose(t)), 0, 1), axis=0).is_pending


def test_a_tensor_as_out_gets_the_result_and_is_returned():
    out = plica.zeros((2, 2)).T.reshape(4)
    assert np.clip(plica.arange(4.0), 1, 2, out) is out
    assert out.tolist() == [1, 1, 2, 2]
    assert plica.clip(plica.ones(1, plica.int8), np.array([200])).item() == 127


def test_numpys_unbuffered_addition_writes_to_the_tensor():
    t = plica.zeros(3)
    np.add.at(t, [0, 0], 1)
    np.maximum.at(t, [1, 1], [5, 3])
    assert t.tolist() == [2, 5, 0]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "u1"])
def test_erf_sigmoid_and_softmax(dtype):
    a = np.linspace(0 if dtype == "u1" else -30, 30, 2000).reshape(-1, 8).astype(dtype)
    kind = np.result_type(a, "f2")
    tolerance = {"rtol": 40 * np.finfo(kind).eps, "atol": np.finfo(kind).tiny, "strict": True}
    for ours, theirs in [
        (plica.erf(a), np.vectorize(math.erf)(a.astype("f8"))),
        (plica.sigmoid(a), scipy.special.expit(a.astype("f8"))),
        (plica.softmax(a, 0), scipy.special.softmax(a.astype("f8"), 0)),
    ]:
        assert_allclose(np.asarray(ours), theirs.astype(kind), **tolerance)


@pytest.mark.parametrize("equal_nan", [False, True])
def test_isclose_knows_the_special_values(equal_nan):
    a = np.array([0, 1e-9, 1, 1 + 1e-6, 1.1, np.inf, -np.inf, np.nan])
    for x, y in [
        (a[:, None], a),
        (a, 1),
        (np.inf, a),
        (np.uint8([0, 255]), np.uint8([[1], [255]])),
    ]:
        assert (
            plica.isclose(x, y, equal_nan=equal_nan).tolist()
            == np.isclose(x, y, equal_nan=equal_nan).tolist()
        )
    assert plica.allclose(a, a, equal_nan=equal_nan) is equal_nan


def test_flatten_has_values_of_its_own_and_ravel_shares():
    t = plica.zeros((2, 2))
    flat, view = t.flatten(), t.ravel()
    t[0, 0] = 1
    assert (flat[0], view[0]) == (0, 1)


def test_types_have_numpys_kind_and_scalar_class():
    assert [each.kind for each in (plica.bool, plica.uint8, plica.bfloat16)] == ["b", "u", "f"]
    assert plica.float32.type is np.float32


def test_reduce_takes_a_function():
    a = np.random.default_rng(0).random((4, 6))
    got = plica.reduce(a, "(h 2) (w 3) -> w h", plica.median)
    assert_allclose(got, einops.reduce(a, "(h 2) (w 3) -> w h", np.median))


@pytest.mark.parametrize("planning", [False, True])
def test_dask_arrays_are_transformed_and_reduced_with_or_without_query_planning(planning):
    code = f"""
import dask, numpy as np, plica
dask.config.set({{"array.query-planning": {planning}}})
import dask.array as da
a = np.arange(12 * 10 * 6).reshape(12, 10, 6)
x = da.from_array(a, chunks=(5, 4, 6))
same, start = np.testing.assert_array_equal, plica.Transform(a.shape)
for call in [
    lambda x: plica.rearrange(x, "(h p) w c -> w h (c p)", p=2),
    lambda x: plica.reduce(x, "(h 2) w c -> c h", "max"),
    lambda x: plica.reduce(x, "h w c -> w", lambda rows, axes: rows.sum(axes)),
    start.pad([(1, 2), (0, 0), (0, 1)]).flip((0, 1)).permute((2, 0, 1)),
    start.window(1, 3, 2).diagonal(1, 0, 2),
]:
    result, expected = call(x), np.asarray(call(a))
    assert isinstance(result, da.Array)
    same(result.compute(), expected)
    same(result[1:][::-1].compute(), expected[1:][::-1])
"""
    subprocess.run([sys.executable, "-c", code], check=True)
