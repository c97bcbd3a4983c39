#include "ops/products/order.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>
#include <set>
#include <utility>

namespace plica {
namespace {

// The search takes three to this power steps.
constexpr std::size_t kMostSearched = 8;
// Writing an element and reading it again takes as long as this many multiply-adds.
constexpr double kElementCost = 16;

double elements_of(const Axes& indices, const Shape& sizes) {
  double elements = 1;
  for (const Index index : indices) elements *= static_cast<double>(sizes[index]);
  return elements;
}

// A set of factors is a number with a bit for each.
class Search {
 public:
  Search(const std::vector<Axes>& factors, const Axes& result, const Shape& sizes)
      : count_(factors.size()), best_(std::size_t{1} << count_) {
    const std::size_t outside = best_.size();
    std::vector<std::size_t> users(sizes.size(), 0);
    for (const Index index : result) users[index] = outside;
    for (std::size_t i = 0; i < count_; ++i) {
      for (const Index index : factors[i]) users[index] |= std::size_t{1} << i;
    }
    const auto elements = [&](std::size_t left, std::size_t right) {
      const auto has = [&](std::size_t set, std::size_t all) {
        return (all & set) != 0 && (all & ~set) != 0;
      };
      double product = 1;
      for (std::size_t i = 0; i < users.size(); ++i) {
        if (has(left, users[i]) || has(right, users[i])) product *= static_cast<double>(sizes[i]);
      }
      return product;
    };
    for (std::size_t set = 1; set < best_.size(); ++set) {
      if (std::has_single_bit(set)) continue;
      for (std::size_t left = (set - 1) & set; left > (set ^ left); left = (left - 1) & set) {
        const double cost = best_[left].cost + best_[set ^ left].cost + elements(left, set ^ left);
        if (best_[set].part == 0 || cost < best_[set].cost) best_[set] = {cost, left};
      }
      best_[set].cost += kElementCost * elements(set, 0);
    }
    list(best_.size() - 1);
  }

  std::vector<Pairing> order;

 private:
  struct Split {
    double cost = 0;
    std::size_t part = 0;
  };

  // Returns the number of the set's product.
  std::size_t list(std::size_t set) {
    if (std::has_single_bit(set)) return std::countr_zero(set);
    const std::size_t left = list(set ^ best_[set].part);
    const std::size_t right = list(best_[set].part);
    order.push_back({left, right});
    return count_ + order.size() - 1;
  }

  std::size_t count_;
  std::vector<Split> best_;
};

// Each time it takes the neighbours whose product is smallest beside them.
std::vector<Pairing> greedy_order(std::vector<Axes> factors, const Axes& result,
                                  const Shape& sizes) {
  Indices uses(sizes.size(), 0);
  const auto count = [&](const Axes& indices, Index change) {
    for (const Index index : indices) uses[index] += change;
  };
  count(result, 1);
  std::set<std::pair<double, std::size_t>> left;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    count(factors[i], 1);
    left.emplace(elements_of(factors[i], sizes), i);
  }
  std::vector<Pairing> order;
  while (left.size() > 1) {
    Pairing best{left.begin()->second, std::next(left.begin())->second};
    double least = std::numeric_limits<double>::infinity();
    std::vector<std::optional<std::size_t>> last_user(sizes.size());
    for (const auto& [elements, factor] : left) {
      for (const Index index : factors[factor]) {
        const std::optional<std::size_t> other = std::exchange(last_user[index], factor);
        if (!other) continue;
        const double growth =
            elements_of(indices_kept(factors[*other], factors[factor], uses), sizes) - elements -
            elements_of(factors[*other], sizes);
        if (growth < least) best = {*other, factor};
        least = std::min(least, growth);
      }
    }
    order.push_back(best);
    Axes kept = indices_kept(factors[best.left], factors[best.right], uses);
    for (const std::size_t factor : {best.left, best.right}) {
      count(factors[factor], -1);
      left.erase({elements_of(factors[factor], sizes), factor});
    }
    count(kept, 1);
    left.emplace(elements_of(kept, sizes), factors.size());
    factors.push_back(std::move(kept));
  }
  return order;
}

}  // namespace

std::vector<Pairing> order_products(std::vector<Axes> factors, const Axes& result,
                                    const Shape& sizes) {
  return factors.size() <= kMostSearched ? Search(factors, result, sizes).order
                                         : greedy_order(std::move(factors), result, sizes);
}

Axes indices_kept(const Axes& left, const Axes& right, const Indices& uses) {
  Axes kept;
  for (const Index index : left) {
    if (std::ranges::count(right, index) > 0 && uses[index] > 2) kept.push_back(index);
  }
  for (const auto& [own, other] : {std::pair(&left, &right), {&right, &left}}) {
    for (const Index index : *own) {
      if (std::ranges::count(*other, index) == 0) kept.push_back(index);
    }
  }
  return kept;
}

}  // namespace plica
