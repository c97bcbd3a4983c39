// The functions that generated kernels call. They, and the kernels, are C in the words of a
// prelude:
//
//   u8 to u64, i8 to i64     integers
//   u128, pack128(x,y,z,w)   16 aligned bytes, with the u32 members x, y, z and w
//   KERNEL(n), FUNCTION      introduce the entry point for groups of n, and a helper
//   GLOBAL, LOCAL, RESTRICT  qualify pointers; SHARED declares an array in local memory
//   GROUP, ITEM              number the group, and the work-item within it
//   BARRIER(), UNROLL        wait for the group; unroll the loop that follows
//   f32_of, f32_bits, f64_of, f64_bits   reinterpret
//   high_u32, high_u64       the upper half of a product
#pragma once

#include <string>
#include <string_view>

namespace plica::gpu {

// The definitions that `code` needs.
std::string library_for(std::string_view code);

// Gives each name that begins with `c_` the width of a complex number's parts: `c32_exp`.
std::string for_width(std::string_view code, int width);

}  // namespace plica::gpu
