// The functions of <plica/math.h> as a table, from which a binding makes its own.
#pragma once

#include <plica/math.h>

#include <span>

#pragma GCC visibility push(default)
namespace plica::detail {

struct Elementwise {
  const char* name;
  const char* description;
  int arity;            // The first of three operands is a condition.
  bool keeps_integers;  // Whether it computes with integers as such.
  bool gives_bool;
};

std::span<const Elementwise> elementwise_functions();

// Calls an entry of that table, with as many operands as it takes.
Tensor call(const Elementwise& function, std::span<const TensorOrScalar> operands);

}  // namespace plica::detail
#pragma GCC visibility pop
