/// Resampling images, volumes and signals.
#pragma once

#include <plica/tensor.h>

#include <cstdint>
#include <string_view>

#pragma GCC visibility push(default)
namespace plica {

/// The filters are Pillow's. `Area` is its box filter.
enum class ResizeMethod : std::uint8_t { Nearest, Linear, Cubic, Lanczos, Area };

/// The method of that name in lower case. Throws `ValueError` if there is none.
ResizeMethod parse_resize_method(std::string_view text);

/// `x` with new sizes along `axes`, or along its last axes, as a pending tensor of its type.
/// Element `i` has its centre at `i + 0.5`, and the outer edges stay where they are. With
/// `antialias`, the filter widens where an axis shrinks. Integers are rounded and clamped.
Tensor resize(const Tensor& x, const Shape& size, const Axes& axes = {},
              ResizeMethod method = ResizeMethod::Linear, bool antialias = true);

}  // namespace plica
#pragma GCC visibility pop
