// What code that is written over the index type needs of a `Dim`. base/checked.h has the same
// functions for integers.
#pragma once

#include <fmt/format.h>
#include <plica/dim.h>

#include <optional>
#include <span>

#include "base/checked.h"

namespace plica {

inline Dim checked_add(const char* /*operation*/, const Dim& a, const Dim& b) { return a + b; }
inline Dim checked_mul(const char* /*operation*/, const Dim& a, const Dim& b) { return a * b; }
inline std::optional<Dim> try_add_product(const Dim& a, const Dim& b, const Dim& c) {
  return a + b * c;
}

// Whether the two cannot be equal, or only by both being 0, which is a mistake in all but name.
bool differ(const Dim& a, const Dim& b);

// The exact quotient, or none if it is a constant that is not whole.
std::optional<Dim> try_divide(const Dim& a, const Dim& divisor);
Dim ceil_div(const Dim& a, const Dim& divisor);

Dim product(std::span<const Dim> sizes);
Dim checked_numel(const char* operation, const Dims& shape);

// The values, if all are constants.
std::optional<Indices> to_integers(const Dims& dims);

// Letters, digits and underscores, but no digit first. All that is not ASCII counts as letters.
bool is_name_character(char character);
bool is_name(std::string_view text);

}  // namespace plica

template <>
struct fmt::formatter<plica::Dim> : formatter<std::string> {
  auto format(const plica::Dim& dim, format_context& context) const {
    return formatter<std::string>::format(to_string(dim), context);
  }
};
