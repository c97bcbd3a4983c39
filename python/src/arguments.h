// Python arguments as C++ values. nanobind's own conversions can only fail with a generic message,
// so an `Argument` takes any object and parses it when it is read, with `*`.
#pragma once

#include <fmt/core.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <plica/plica.h>

#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace plica::python {

namespace nb = nanobind;
using namespace nb::literals;

template <class Parser>
struct Argument {
  auto operator*() const { return Parser::parse(object); }

  nb::handle object;
};

// The parsed argument, or none for None.
template <class Parser>
auto parsed(const std::optional<Argument<Parser>>& argument) {
  return argument ? std::optional(**argument) : std::nullopt;
}

// Declares `Name`, an argument that gives a `Type` and appears as `annotation` in the stubs.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define PLICA_ARGUMENT(Name, Type, annotation)                        \
  struct Name##Parser {                                               \
    static constexpr auto kName = nb::detail::const_name(annotation); \
    static Type parse(nb::handle object);                             \
  };                                                                  \
  using Name = Argument<Name##Parser>
// NOLINTEND(bugprone-macro-parentheses)

#define PLICA_PAIRS "collections.abc.Sequence[collections.abc.Sequence[int]]"
PLICA_ARGUMENT(IntArg, Index, "typing.SupportsIndex");
PLICA_ARGUMENT(IntsArg, Indices, "int | collections.abc.Sequence[int]");
PLICA_ARGUMENT(RangesArg, Ranges, PLICA_PAIRS);
PLICA_ARGUMENT(PaddingsArg, Paddings, PLICA_PAIRS);
PLICA_ARGUMENT(ScalarArg, Scalar, "complex");
PLICA_ARGUMENT(DTypeArg, DType, "plica._core.DType | numpy.typing.DTypeLike");
PLICA_ARGUMENT(OrderArg, Order, "typing.Literal['C', 'F']");
PLICA_ARGUMENT(DeviceArg, Device, "plica._core.Device | str");
PLICA_ARGUMENT(PathArg, std::string, "str | bytes | os.PathLike[str]");
PLICA_ARGUMENT(TensorArg, Tensor, "plica._core.Tensor | numpy.typing.ArrayLike");
PLICA_ARGUMENT(TensorsArg, std::vector<Tensor>,
               "collections.abc.Sequence[plica._core.Tensor | numpy.typing.ArrayLike]");
// What `numpy.pad` takes: pairs, or one pair or one integer for all axes.
PLICA_ARGUMENT(WidthsArg, nb::handle, "int | collections.abc.Sequence[int] | " PLICA_PAIRS);
#define PLICA_DIM "int | plica._core.Dim"
#define PLICA_DIM_PAIRS "collections.abc.Sequence[collections.abc.Sequence[" PLICA_DIM "]]"
PLICA_ARGUMENT(DimArg, Dim, PLICA_DIM);
PLICA_ARGUMENT(DimsArg, Dims, PLICA_DIM " | collections.abc.Sequence[" PLICA_DIM "]");
PLICA_ARGUMENT(DimRangesArg, DimRanges, PLICA_DIM_PAIRS);
PLICA_ARGUMENT(DimPaddingsArg, DimPaddings, PLICA_DIM_PAIRS);
#undef PLICA_DIM_PAIRS
#undef PLICA_DIM
#undef PLICA_PAIRS
#undef PLICA_ARGUMENT

// An integer, a slice, None or `...`.
Subscript subscript_of(nb::handle object);

// The axes themselves, or a bool for each of `ndim`.
Axes flipped_axes(const IntsArg& given, int ndim);

Paddings paddings_for(const WidthsArg& widths, int ndim);

using IntTuple = nb::typed<nb::tuple, int, nb::ellipsis>;
IntTuple to_tuple(const Indices& integers);
std::optional<IntTuple> to_tuple(const std::optional<Indices>& integers);

// A constant is an int.
using DimObject = nb::typed<nb::object, std::variant<Index, Dim>>;
using DimTuple = nb::typed<nb::tuple, std::variant<Index, Dim>, nb::ellipsis>;
DimObject to_size(const Dim& dim);
inline Index to_size(Index integer) { return integer; }
DimTuple to_tuple(const Dims& dims);
std::optional<DimTuple> to_tuple(const std::optional<Dims>& dims);

Sizes sizes_of(const nb::kwargs& keywords);

// Python's bool, int, float or complex.
nb::object to_python(const Scalar& value);
bool is_python_number(nb::handle object);

// "str", "torch.dtype".
std::string type_of(nb::handle object);

}  // namespace plica::python

template <class Parser>
struct nanobind::detail::type_caster<plica::python::Argument<Parser>> {
  NB_TYPE_CASTER(plica::python::Argument<Parser>, Parser::kName)

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = source;
    return true;
  }
};
