#include "imports.h"

#include "buffers.h"
#include "dlpack.h"
#include "dtypes.h"
#include "gil.h"
#include "instances.h"
#include "meaning.h"
#include "ndarray.h"

namespace plica::python {
namespace {

// NumPy offers no buffer for the types of ml_dtypes, but does for their bits.
Imported from_numpy(nb::handle array) {
  if (std::optional<Imported> imported = import_buffer(array)) return std::move(*imported);
  const nb::object type = array.attr("dtype");
  for (const DType dtype : kDTypes) {
    if (is_numpy_type(dtype) || nb::cast<std::string>(type.attr("name")) != name(dtype)) continue;
    const nb::object bits =
        numpy_dtype(bits_of(dtype)).attr("newbyteorder")(type.attr("byteorder"));
    Imported imported = from_numpy(array.attr("view")(bits));
    imported.tensor = imported.tensor.bitcast(dtype);
    return imported;
  }
  throw TypeError(fmt::format(
      "asarray: the values have the type {}, which plica cannot hold; convert them to numbers",
      nb::str(type).c_str()));
}

// Reads a list or a scalar that is to become `dtype`, and refuses what an integer cannot hold.
nb::object read_numbers(nb::handle object, DType dtype) {
  nb::object array = numpy().attr("asarray")(object);
  const auto letter = nb::cast<std::string>(array.attr("dtype").attr("kind"));
  const auto read_again = [&] {
    return numpy().attr("asarray")(object, numpy_dtype(is_numpy_type(dtype) ? dtype : float64));
  };
  if (letter == "O") {
    // Integers beyond 64 bits are objects to NumPy, but so is None, which it would turn into NaN.
    for (const nb::handle item : array.attr("flat")) {
      if (!is_python_number(item)) return array;
    }
    return read_again();
  }
  if (!is_integer(dtype) || letter.find_first_of("iuf") != 0 ||
      nb::cast<Index>(array.attr("size")) == 0)
    return array;
  (*ScalarArg{array.attr("min")()}).to(dtype);
  const Scalar highest = *ScalarArg{array.attr("max")()};
  // A mix of small integers and those beyond int64 has been rounded to floats.
  if (dtype == uint64 && letter == "f" && highest.as<double>() >= 0x1p63) return read_again();
  highest.to(dtype);
  return array;
}

bool is_numpy_array(nb::handle object) {
  return is_exactly_ndarray(object) || nb::isinstance(object, numpy().attr("ndarray"));
}

// For an object that gives an array when NumPy asks, which may be a masked one.
Imported from_container(nb::handle object, bool may_copy) {
  const nb::object array = may_copy
                               ? numpy().attr("asanyarray")(object)
                               : numpy().attr("array")(object, "copy"_a = false, "subok"_a = true);
  check_bare_numbers(array);
  // Not all heed the request. Memory that they do not hold is a copy.
  const bool copied = !may_copy && is_held_once(array);
  Imported imported = from_numpy(array);
  if (copied) imported.not_shared = "it gives only a copy of its values";
  return imported;
}

}  // namespace

Imported import_tensor(nb::handle object, std::optional<DType> hint, bool may_copy) {
  if (const Tensor* const tensor = tensor_in(object)) return {*tensor};
  if (std::optional<Tensor> shared = share_ordinary_ndarray(object)) return {std::move(*shared)};
  check_bare_numbers(object);
  if (is_numpy_array(object)) return from_numpy(object);
  // NumPy's scalars have buffers too, but a date's holds bare bytes.
  if (!is_numpy_scalar(object)) {
    if (std::optional<Imported> imported = import_buffer(object)) return std::move(*imported);
    if (nb::hasattr(object, "__dlpack__")) return import_dlpack(object, {.may_copy = may_copy});
    if (nb::hasattr(object, "__array__") || nb::hasattr(object, "__array_interface__"))
      return from_container(object, may_copy);
  }
  Imported imported =
      from_numpy(hint ? read_numbers(object, *hint) : numpy().attr("asarray")(object));
  imported.not_shared = "it is a list or a scalar, which has no memory to share";
  return imported;
}

Tensor import_beside(Device device, nb::handle object, std::optional<DType> hint) {
  const Imported imported = import_tensor(object, hint);
  return imported.not_shared != nullptr ? moved_to(device, imported.tensor) : imported.tensor;
}

}  // namespace plica::python
