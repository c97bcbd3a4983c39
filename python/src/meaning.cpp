#include "meaning.h"

#include "dtypes.h"
#include "ndarray.h"

namespace plica::python {
namespace {

void check_array(nb::handle array) {
  // Other containers, as xarray's and pandas', show their labels as attributes too.
  const bool is_subclass = nb::isinstance(array, numpy().attr("ndarray"));
  for (const char* const name : {"unit", "units"}) {
    if (!nb::hasattr(is_subclass ? array : array.type(), name)) continue;
    if (const nb::object unit = nb::getattr(array, name, nb::none()); !unit.is_none()) {
      throw TypeError(fmt::format(
          "asarray: this {} has the unit {}, which a tensor cannot hold; pass its bare numbers",
          type_of(array), nb::repr(nb::str(unit)).c_str()));
    }
  }
  const nb::object mask = is_subclass ? nb::getattr(array, "mask", nb::none()) : nb::none();
  if (nb::hasattr(mask, "dtype") && mask.attr("dtype").equal(numpy_dtype(bool_)) &&
      nb::bool_(mask.attr("any")())) {
    throw TypeError(fmt::format(
        "asarray: this {} has masked elements, and a tensor has no mask; choose their values with "
        "filled()",
        type_of(array)));
  }
  // Dask drops the masks of its chunks on the way to NumPy.
  if (nb::hasattr(array, "__dask_graph__") &&
      nb::hasattr(nb::getattr(array, "_meta", nb::none()), "filled")) {
    throw TypeError(
        "asarray: this Dask array is masked, and a tensor has no mask; choose the values with "
        "dask.array.ma.filled()");
  }
}

void check_at_depth(nb::handle object, int depth) {
  PyObject* const raw = object.ptr();
  if (is_python_number(object) || is_exactly_ndarray(object) || nb::isinstance<Tensor>(object))
    return;
  if (!PyList_CheckExact(raw) && !PyTuple_CheckExact(raw)) {
    if (is_numpy_scalar(object)) return;
    if (nb::hasattr(object, "__array__")) return check_array(object);
    if (PySequence_Check(raw) == 0 || PyUnicode_Check(raw) || PyRange_Check(raw) ||
        PyObject_CheckBuffer(raw) != 0 || !nb::hasattr(object, "__len__") ||
        nb::hasattr(object, "__dlpack__") || nb::hasattr(object, "__array_interface__")) {
      return;
    }
  }
  if (depth == kMaxRank)
    throw ValueError(fmt::format("asarray: the lists are nested more than {} deep", kMaxRank));
  for (const nb::handle item : nb::iter(object)) check_at_depth(item, depth + 1);
}

}  // namespace

void check_bare_numbers(nb::handle object) { check_at_depth(object, 0); }

}  // namespace plica::python
