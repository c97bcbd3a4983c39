// The Python literal at the start of a .npy file.
#pragma once

#include <plica/archive.h>

#include <optional>
#include <string>
#include <string_view>

namespace plica::io {

struct NpyHeader {
  Description description;
  bool swapped = false;  // Whether the bytes are in the other order than this machine's.
};

// The type that the caller says the file holds.
struct StatedType {
  std::optional<DType> dtype;
  bool must_hold;  // Otherwise it only names elements that npy cannot.
};

NpyHeader parse_npy_header(std::string_view text, StatedType stated);

// Of text such as "<f4", whatever its byte order. Throws `TypeError` if plica lacks the type.
DType numpy_type_in(std::string_view text);
// In this machine's byte order.
std::string numpy_type_text(DType dtype);

// In this machine's byte order, without padding.
std::string npy_header_text(DType dtype, Order order, const Shape& shape);

}  // namespace plica::io
