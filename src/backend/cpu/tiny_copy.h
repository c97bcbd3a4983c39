#pragma once

#include <plica/view.h>

#include <cstddef>

namespace plica::cpu {

// Copies element by element between two unmasked views of one shape, without a plan.
void tiny_copy(const View& from_view, const std::byte* from, const View& to_view, std::byte* to,
               int itemsize);

}  // namespace plica::cpu
