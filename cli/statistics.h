#pragma once

#include <plica/plica.h>

#include <vector>

namespace plica::cli {

// The same values in a type that all arithmetic takes.
Tensor computable(const Tensor& values);

struct Statistic {
  const char* name;
  Scalar value;
};

// Of the finite values, and of the magnitudes of complex ones.
std::vector<Statistic> statistics_of(Tensor values);

}  // namespace plica::cli
