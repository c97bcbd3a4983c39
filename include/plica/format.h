/// Shapes, types, devices, numbers and tensors in a stream, and in `std::format` where the compiler
/// has that.
#pragma once

#include <plica/tensor.h>

#include <iosfwd>
#include <version>

#ifdef __cpp_lib_format
#include <format>
#endif

#pragma GCC visibility push(default)
namespace plica {

std::ostream& operator<<(std::ostream& stream, const Shape& shape);
std::ostream& operator<<(std::ostream& stream, DType dtype);
std::ostream& operator<<(std::ostream& stream, const Device& device);
std::ostream& operator<<(std::ostream& stream, const Scalar& number);

}  // namespace plica

#ifdef __cpp_lib_format
// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a type.
#define PLICA_X(Type, text)                                               \
  template <>                                                             \
  struct std::formatter<plica::Type> : std::formatter<std::string_view> { \
    auto format(const plica::Type& value, auto& context) const {          \
      return std::formatter<std::string_view>::format(text, context);     \
    }                                                                     \
  };
// NOLINTEND(bugprone-macro-parentheses)
PLICA_X(Shape, plica::to_string(value))
PLICA_X(DType, plica::name(value))
PLICA_X(Device, value.name())
PLICA_X(Scalar, plica::to_string(value))
PLICA_X(Tensor, plica::to_string(value))
#undef PLICA_X
#endif
#pragma GCC visibility pop
