// Checks and arithmetic on shapes and axis numbers. `operation` names the caller in errors.
#pragma once

#include <plica/shape.h>

#include <cstddef>
#include <cstdint>

namespace plica {

// The number of elements. Sizes must not be negative, the rank must be within the limit, and the
// product of the non-zero sizes must fit 64 bits.
Index checked_numel(const char* operation, const Shape& shape);

// The product of a valid shape's sizes from axis `begin` up to axis `end`.
Index product(const Shape& shape, std::size_t begin = 0, std::size_t end = kMaxRank + 1);

// The axis as a number from 0.
int checked_axis(const char* operation, Index axis, int ndim);

// Distinct axes, with bit `i` set for axis `i`.
std::uint64_t checked_axis_set(const char* operation, const Axes& axes, int ndim);
constexpr bool has_axis(std::uint64_t set, std::size_t axis) { return ((set >> axis) & 1U) != 0; }

// Requires an argument to have one entry per axis.
void check_one_per_axis(const char* operation, const char* entries, std::size_t count, int ndim);

// The index whose row-major number is `flat`.
Indices unflatten(Index flat, const Shape& shape);

// Steps to the next index in row-major order. After the last it returns false.
bool next_index(Indices& index, const Shape& shape);

}  // namespace plica
