#include "arguments.h"

#include <cmath>
#include <limits>

#include "imports.h"

namespace plica::python {
namespace {

// Far more than any rank, so that the library words that error, yet quick to read.
constexpr Py_ssize_t kLongestList = 4096;

// The items of a sequence, or none for anything else, such as a 0-d array.
std::optional<nb::tuple> items_of(nb::handle object) {
  if (nb::isinstance<nb::str>(object) || PySequence_Check(object.ptr()) == 0) return std::nullopt;
  const Py_ssize_t size = PySequence_Size(object.ptr());
  if (size < 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  if (size > kLongestList)
    throw ValueError(
        fmt::format("got {} entries, but a tensor has at most {} axes", size, kMaxRank));
  return nb::tuple(object);
}

// A sequence, or one item alone.
template <class ItemArg>
auto list_of(nb::handle object) {
  PerAxis<decltype(*ItemArg())> list;
  if (const std::optional<nb::tuple> items = items_of(object)) {
    for (const nb::handle item : *items) list.push_back(*ItemArg{item});
  } else {
    list.push_back(*ItemArg{object});
  }
  return list;
}

template <class Pair, class ItemArg = IntArg>
PerAxis<Pair> pairs_of(nb::handle object) {
  const std::optional<nb::tuple> items = items_of(object);
  if (!items)
    throw TypeError(
        fmt::format("expected one pair of integers per axis, but got {}", type_of(object)));
  PerAxis<Pair> pairs;
  for (const nb::handle item : *items) {
    const auto pair = list_of<ItemArg>(item);
    if (pair.size() != 2)
      throw ValueError(fmt::format("expected a pair of integers, but got {}", to_string(pair)));
    pairs.push_back({pair[0], pair[1]});
  }
  return pairs;
}

Scalar whole_number(nb::handle object) {
  if (Index value = 0; nb::try_cast(object, value, false)) return value;
  if (std::uint64_t value = 0; nb::try_cast(object, value, false)) return value;
  const double value = PyLong_AsDouble(object.ptr());
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  // A number just below the range of int64 must not round into it.
  return value == -0x1p63 ? std::nextafter(value, 2 * value) : value;
}

}  // namespace

std::string type_of(nb::handle object) {
  const std::string module =
      nb::str(nb::getattr(object.type(), "__module__", nb::str("builtins"))).c_str();
  return (module == "builtins" ? "" : module + ".") +
         nb::str(object.type().attr("__qualname__")).c_str();
}

bool is_python_number(nb::handle object) {
  PyObject* const raw = object.ptr();
  return PyBool_Check(raw) || PyLong_CheckExact(raw) || PyFloat_CheckExact(raw) ||
         PyComplex_CheckExact(raw);
}

Index IntArgParser::parse(nb::handle object) {
  const nb::object integer = nb::steal(PyNumber_Index(object.ptr()));
  if (!integer) throw nb::python_error();
  int overflow = 0;
  const Index value = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow != 0) throw OverflowError("an integer argument does not fit 64 bits");
  return value;
}

Dim DimArgParser::parse(nb::handle object) {
  return nb::isinstance<Dim>(object) ? nb::cast<Dim>(object) : Dim(*IntArg{object});
}

Dims DimsArgParser::parse(nb::handle object) { return list_of<DimArg>(object); }

DimRanges DimRangesArgParser::parse(nb::handle object) {
  return pairs_of<BasicRange<Dim>, DimArg>(object);
}

DimPaddings DimPaddingsArgParser::parse(nb::handle object) {
  return pairs_of<BasicPadding<Dim>, DimArg>(object);
}

Indices IntsArgParser::parse(nb::handle object) { return list_of<IntArg>(object); }
Ranges RangesArgParser::parse(nb::handle object) { return pairs_of<Range>(object); }
Paddings PaddingsArgParser::parse(nb::handle object) { return pairs_of<Padding>(object); }
nb::handle WidthsArgParser::parse(nb::handle object) { return object; }

Axes flipped_axes(const IntsArg& given, int ndim) {
  SmallVector<bool> each;
  const nb::tuple items = items_of(given.object).value_or(nb::make_tuple(given.object));
  for (const nb::handle item : items) {
    const bool is_bool =
        PyBool_Check(item.ptr()) || (!PyLong_Check(item.ptr()) &&
                                     nb::getattr(item, "dtype", nb::none()).equal(nb::str("bool")));
    if (is_bool) each.push_back(static_cast<bool>(nb::bool_(item)));
  }
  if (each.empty()) return *given;
  if (each.size() < items.size())
    throw TypeError("flip: it got bools among axes; give one kind or the other");
  return detail::axes_where(each, ndim);
}

Paddings paddings_for(const WidthsArg& widths, int ndim) {
  const std::optional<nb::tuple> items = items_of(*widths);
  if (items && (items->size() != 2 || items_of((*items)[0]))) return pairs_of<Padding>(*widths);
  const Indices both = *IntsArg{*widths};
  return Paddings(ndim, {both.front(), both.back()});
}

Scalar ScalarArgParser::parse(nb::handle object) {
  PyObject* const raw = object.ptr();
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return whole_number(object);
  if (PyFloat_Check(raw)) return PyFloat_AsDouble(raw);
  if (PyComplex_Check(raw)) {
    return std::complex<double>(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
  }
  const Tensor tensor = *TensorArg{object};
  if (tensor.ndim() > 0) {
    throw TypeError(
        fmt::format("expected one number, but got shape {}", to_string(tensor.shape())));
  }
  return tensor.item();
}

Order OrderArgParser::parse(nb::handle object) {
  if (std::string_view text; nb::try_cast(object, text)) {
    if (text == "C") return Order::C;
    if (text == "F") return Order::F;
  }
  throw ValueError(fmt::format("the order is {}; use 'C' or 'F'", nb::repr(object).c_str()));
}

Device DeviceArgParser::parse(nb::handle object) {
  if (nb::isinstance<Device>(object)) return nb::cast<Device>(object);
  if (std::string_view name; nb::try_cast(object, name)) return name;
  throw TypeError(
      fmt::format("expected a device or its name, such as 'cpu', but got {}", type_of(object)));
}

std::string PathArgParser::parse(nb::handle object) {
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(object.ptr(), static_cast<void*>(&encoded)) == 0)
    throw nb::python_error();
  return nb::steal<nb::bytes>(encoded).c_str();
}

Tensor TensorArgParser::parse(nb::handle object) { return import_tensor(object).tensor; }

std::vector<Tensor> TensorsArgParser::parse(nb::handle object) {
  if (!nb::isinstance<nb::list>(object) && !nb::isinstance<nb::tuple>(object)) {
    throw TypeError(
        fmt::format("expected a list or a tuple of tensors, but got {}", type_of(object)));
  }
  const nb::tuple items(object);
  std::vector<Tensor> tensors;
  tensors.reserve(items.size());
  for (const nb::handle item : items) tensors.push_back(*TensorArg{item});
  return tensors;
}

Subscript subscript_of(nb::handle object) {
  if (object.is_none()) return newaxis;
  if (object.is(Py_Ellipsis)) return ellipsis;
  if (PySlice_Check(object.ptr())) {
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(object.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
    return Slice{start, stop, step};
  }
  if (PyIndex_Check(object.ptr()) == 0 || items_of(object)) {
    throw IndexError(fmt::format(
        "index: only integers, arrays of them, masks, slices, None and ... are indices, not {}",
        type_of(object)));
  }
  const Py_ssize_t index = PyNumber_AsSsize_t(object.ptr(), PyExc_IndexError);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return index;
}

IntTuple to_tuple(const Indices& integers) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(integers)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (Index i = 0; i < std::ssize(integers); ++i)
    PyTuple_SET_ITEM(tuple.ptr(), i, nb::int_(integers[i]).release().ptr());
  return tuple;
}

std::optional<IntTuple> to_tuple(const std::optional<Indices>& integers) {
  return integers ? std::optional(to_tuple(*integers)) : std::nullopt;
}

DimObject to_size(const Dim& dim) {
  const std::optional<Index> value = dim.value();
  return value ? nb::cast(*value) : nb::cast(dim);
}

DimTuple to_tuple(const Dims& dims) {
  nb::list list;
  for (const Dim& dim : dims) list.append(to_size(dim));
  return nb::tuple(list);
}

std::optional<DimTuple> to_tuple(const std::optional<Dims>& dims) {
  return dims ? std::optional(to_tuple(*dims)) : std::nullopt;
}

Sizes sizes_of(const nb::kwargs& keywords) {
  Sizes sizes;
  for (const auto& [key, value] : keywords) {
    std::string name;
    if (!nb::try_cast(key, name))
      throw ValueError(fmt::format("{} is no name of a size", nb::repr(key).c_str()));
    if (PyIndex_Check(value.ptr()) == 0) {
      throw TypeError(fmt::format("the size {} must be an integer, not {}", name, type_of(value)));
    }
    sizes.push_back({std::move(name), *IntArg{value}});
  }
  return sizes;
}

nb::object to_python(const Scalar& value) {
  switch (kind(value.dtype())) {
    case Kind::Bool:
      return nb::bool_(value.as<bool>());
    case Kind::Signed:
      return nb::int_(value.as<std::int64_t>());
    case Kind::Unsigned:
      return nb::int_(value.as<std::uint64_t>());
    case Kind::Float:
      return nb::float_(value.as<double>());
    case Kind::Complex:
      break;
  }
  const auto number = value.as<std::complex<double>>();
  return nb::steal(PyComplex_FromDoubles(number.real(), number.imag()));
}

}  // namespace plica::python
