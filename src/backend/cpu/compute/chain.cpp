#include "backend/cpu/compute/chain.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

namespace plica::cpu {
namespace {

using plan::Operation;

// Whether a step from `first` on reads what the register holds after step `first - 1`. Only the
// steps from `counted` on count.
bool is_needed(const plan::Program& program, Index first, Index counted, int place) {
  for (Index s = first; s < std::ssize(program.steps); ++s) {
    if (s >= counted && std::ranges::count(program.steps[s].inputs(), place) > 0) return true;
    if (program.steps[s].result == place) break;
  }
  return false;
}

// `swapped` says that the chain holds the second operand.
std::optional<Link::Kind> kind_of(Operation operation, bool swapped) {
  switch (operation) {
    case Operation::add:
      return Link::kAdd;
    case Operation::subtract:
      return swapped ? Link::kSubtractFrom : Link::kSubtract;
    case Operation::multiply:
      return Link::kMultiply;
    case Operation::divide:
      return swapped ? Link::kDivideInto : Link::kDivide;
    case Operation::maximum:
      return swapped ? Link::kMaximumOf : Link::kMaximum;
    case Operation::minimum:
      return swapped ? Link::kMinimumOf : Link::kMinimum;
    case Operation::square:
      return Link::kSquare;
    case Operation::sqrt:
      return Link::kRoot;
    case Operation::negative:
      return Link::kNegate;
    case Operation::abs:
      return Link::kMagnitude;
    default:
      return std::nullopt;
  }
}

class ChainBuilder {
 public:
  ChainBuilder(const plan::Program& program, Range steps, std::span<const Spacing> spacings,
               Index row_length)
      : program_(program), steps_(steps), spacings_(spacings), row_length_(row_length) {
    for (Index s = steps.begin; s < steps.end; ++s) add(s);
    const bool is_last = steps.end == std::ssize(program.steps);
    chain.links.back().store = place_of(is_last ? program.registers() : held_);
  }

  Chain chain;

 private:
  bool is_scalar(int value) const {
    return value < std::ssize(program_.reads) && spacings_[value].element == 0;
  }

  void add(Index s) {
    const plan::Step& step = program_.steps[s];
    int first = step.operands[0];
    int second = step.inputs().back();
    const bool swapped = first != held_ && (second == held_ || is_scalar(first));
    if (swapped) std::swap(first, second);
    int kind = first == second && step.operation == Operation::multiply
                   ? Link::kSquare
                   : kind_of(step.operation, swapped).value_or(Link::kCopy);
    const bool has_operand = kind < Link::kCopy;
    if (held_ >= 0 && (first != held_ || (has_operand && second == held_) ||
                       is_needed(program_, s + 1, s + 1, held_))) {
      store_held(s);
    }
    if (is_scalar(first))
      chain.links.push_back(
          {Link::kNowhere, Link::kCopy + Link::kScalar, place_of(first), Link::kNowhere});
    if (has_operand && is_scalar(second)) kind += Link::kScalar;
    chain.links.push_back({first == held_ || is_scalar(first) ? Link::kNowhere : place_of(first),
                           kind, has_operand ? place_of(second) : 0, Link::kNowhere});
    held_ = step.result;
    spills_.erase(held_);
  }

  // Before step `s`.
  void store_held(Index s) {
    std::erase_if(spills_,
                  [&](const auto& each) { return !is_needed(program_, s, s, each.first); });
    for (int spill = 0; spill < Chain::kSpills && !is_needed(program_, s, steps_.end, held_);
         ++spill) {
      if (std::ranges::any_of(spills_, [&](const auto& each) { return each.second == spill; }))
        continue;
      spills_[held_] = spill;
      break;
    }
    chain.links.back().store = place_of(held_);
  }

  int place_of(int value) {
    const Index size = itemsize(program_.steps[steps_.begin].from);
    Chain::Place place{value, {row_length_ * size, size}};
    if (value < std::ssize(program_.reads)) place.spacing = spacings_[value];
    if (value == program_.registers()) place.spacing = spacings_.back();
    place.is_tensor = place.spacing.element != 0 &&
                      (value < std::ssize(program_.reads) || value == program_.registers());
    if (spills_.contains(value)) place = {-1 - spills_[value], {0, 0}};
    const auto found = std::ranges::find(chain.places, place.index, &Chain::Place::index);
    if (found != chain.places.end()) return static_cast<int>(found - chain.places.begin());
    chain.places.push_back(place);
    return static_cast<int>(chain.places.size()) - 1;
  }

  const plan::Program& program_;
  Range steps_;
  std::span<const Spacing> spacings_;
  Index row_length_;
  int held_ = Link::kNowhere;  // The register whose values the chain has.
  std::map<int, int> spills_;  // By register.
};

}  // namespace

bool is_chainable(const plan::Step& step) {
  return (step.from == float32 || step.from == float64) && kind_of(step.operation, false);
}

Chain chain_for(const plan::Program& program, Range steps, std::span<const Spacing> spacings,
                Index row_length) {
  return ChainBuilder(program, steps, spacings, row_length).chain;
}

}  // namespace plica::cpu
