// In which order the factors of a contraction are multiplied.
#pragma once

#include <plica/shape.h>

#include <cstddef>
#include <vector>

namespace plica {

// Factors are numbered as given, and each product gets the next number.
struct Pairing {
  std::size_t left;
  std::size_t right;
};

// The cheapest for a few factors, and a greedy one for many. No factor has an index twice.
std::vector<Pairing> order_products(std::vector<Axes> factors, const Axes& result,
                                    const Shape& sizes);

// The indices of a product that others still use: those of both factors, and then of each. `uses`
// counts the factors that have each index, and the result.
Axes indices_kept(const Axes& left, const Axes& right, const Indices& uses);

}  // namespace plica
