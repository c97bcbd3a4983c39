// The Python literal at the start of a .npy file.
#pragma once

#include <plica/dtype.h>
#include <plica/shape.h>

#include <optional>
#include <string>
#include <string_view>

namespace plica::io {

struct NpyHeader {
  DType dtype = float64;
  bool swapped = false;  // Whether the bytes are in the other order than this machine's.
  Order order = Order::C;
  Shape shape;
};

// `stated` is the type that the caller says the file holds.
NpyHeader parse_npy_header(std::string_view text, std::optional<DType> stated);

// In this machine's byte order, without padding.
std::string npy_header_text(DType dtype, Order order, const Shape& shape);

}  // namespace plica::io
