// The rules that simplify a list of steps.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "symbolic/step.h"

namespace plica::symbolic {

// Where a rule looks: some steps to the end of the list, never none, and the shape before them.
struct Site {
  const Dims& before;
  std::span<const Step> steps;

  bool is(std::size_t i, Move move) const { return i < steps.size() && steps[i].move == move; }
};

// Steps with the same effect as the first `count` of a site.
struct Rewrite {
  std::size_t count;
  Steps steps;
};

struct Rule {
  std::string_view name;
  std::optional<Rewrite> (*offer)(const Site& site);
};

// The most urgent first.
std::span<const Rule> rules();

}  // namespace plica::symbolic
