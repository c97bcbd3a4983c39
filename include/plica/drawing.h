/// Pictures of small layouts: the numbered cells of the source, where each lands, and the padding.
#pragma once

#include <plica/layout.h>
#include <plica/tensor.h>

#include <string>

#pragma GCC visibility push(default)
namespace plica {

/// An SVG picture. Throws `ValueError` if the result or the source has over 1,024 cells.
std::string to_svg(const Layout& layout);
/// The same, through joins and casts, and through arithmetic on one tensor.
std::string to_svg(const Tensor& tensor);

}  // namespace plica
#pragma GCC visibility pop
