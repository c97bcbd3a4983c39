#include "symbolic/simplify.h"

#include <algorithm>
#include <compare>
#include <utility>

#include "symbolic/rules.h"

namespace plica::symbolic {
namespace {

// A rewrite is taken only if it lowers this, whatever its rule thinks. The counts add up over a
// list, and a list of a given length has finitely many orders, so simplifying always ends.
struct Cost {
  Index moves = 0;  // Other than splices.
  Index axes = 0;   // That splices and permutes name.
  Index unit_splices = 0;
  Index squared_splice_axes = 0;  // Lower for several small splices than for one large one.
  std::size_t steps = 0;
  std::vector<std::pair<Move, Index>> order;

  friend auto operator<=>(const Cost&, const Cost&) = default;
};

Cost cost_of(std::span<const Step> steps) {
  Cost cost;
  cost.steps = steps.size();
  for (const Step& step : steps) {
    const bool is_splice = step.move == Move::kSplice;
    cost.order.emplace_back(step.move, is_splice ? step.axes[0] : 0);
    if (is_splice) {
      const Index axes = step.axes[1] + std::ssize(step.sizes);
      cost.axes += axes;
      cost.unit_splices += step.axes[1] == 0 || step.sizes.empty() ? 1 : 0;
      cost.squared_splice_axes += axes * axes;
    } else {
      cost.moves += step.move == Move::kWindow ? 2 : 1;
      cost.axes += step.move == Move::kPermute ? std::ssize(step.axes) : 0;
    }
  }
  return cost;
}

// Applies one rule along the list, and says whether it changed anything.
bool sweep(const Rule& rule, const Dims& input, Steps& steps) {
  bool changed = false;
  for (std::size_t at = 0; at < steps.size();) {
    const std::span<const Step> all = steps;
    const std::optional<Rewrite> rewrite =
        rule.offer({shape_before(input, all, at), all.subspan(at)});
    if (!rewrite || cost_of(rewrite->steps) >= cost_of(all.subspan(at, rewrite->count))) {
      ++at;
      continue;
    }
    const auto first = steps.begin() + at;
    steps.insert(steps.erase(first, first + rewrite->count), rewrite->steps.begin(),
                 rewrite->steps.end());
    changed = true;
    if (at > 0) --at;
  }
  return changed;
}

}  // namespace

Simplified simplified(const Dims& input, Steps steps) {
  Simplified result{std::move(steps), {}};
  for (std::size_t next = 0; next < rules().size();) {
    const Rule& rule = rules()[next++];
    if (!sweep(rule, input, result.steps)) continue;
    if (std::ranges::count(result.rules, rule.name) == 0) result.rules.push_back(rule.name);
    next = 0;
  }
  return result;
}

}  // namespace plica::symbolic
