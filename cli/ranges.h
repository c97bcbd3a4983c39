// What an element type can hold, and the casts that heed it.
#pragma once

#include <plica/plica.h>

#include <string>

namespace plica::cli {

// Whether it is a float or a complex type.
bool is_inexact(DType dtype);

// Whether every value of `from` is within the range of `to`. Rounding is no loss, and a cast to
// bool is a comparison with 0.
bool holds_all(DType to, DType from);

// True where `to` cannot hold the value.
Tensor beyond(DType to, const Tensor& values);

// Like `astype`, but what `to` cannot hold becomes the nearest that it can.
Tensor saturated(DType to, const Tensor& values);

// True where a finite value has no finite result.
Tensor overflowed(const Tensor& values, const Tensor& results);

// Whether a float type has `number` with all its digits.
bool is_normal_in(DType dtype, double number);

// "70000 at [2]", for the first value where `marks` is true. It is empty if there is none.
std::string first_marked(const Tensor& values, const Tensor& marks);

}  // namespace plica::cli
