#include "backend/cpu/chain.h"

#include <algorithm>
#include <utility>

namespace plica::cpu {
namespace {

using plan::Operation;

// Whether a step from `first` on reads what the register holds now.
bool is_needed(const plan::Program& program, Index first, int place) {
  for (Index s = first; s < std::ssize(program.steps); ++s) {
    if (std::ranges::count(program.steps[s].inputs(), place) > 0) return true;
    if (program.steps[s].result == place) break;
  }
  return false;
}

Link::Kind kind_of(Operation operation, bool swapped) {
  if (operation == Operation::add) return Link::kAdd;
  if (operation == Operation::subtract) return swapped ? Link::kSubtractFrom : Link::kSubtract;
  if (operation == Operation::divide) return swapped ? Link::kDivideInto : Link::kDivide;
  return Link::kMultiply;
}

}  // namespace

bool is_chainable(const plan::Step& step) {
  using enum Operation;
  return (step.from == float32 || step.from == float64) &&
         std::ranges::count(std::array{add, subtract, multiply, divide, square}, step.operation) > 0;
}

std::vector<Link> links_for(const plan::Program& program, Range steps, const std::vector<bool>& is_uniform) {
  std::vector<Link> links;
  const auto add = [&](Link::Kind kind, int place) {
    const bool is_scalar = place < std::ssize(is_uniform) && is_uniform[place];
    links.push_back({is_scalar ? kind + Link::kScalar : +kind, place});
  };
  int held = -1;  // The register whose values the chain has.
  for (Index s = steps.begin; s < steps.end; ++s) {
    const plan::Step& step = program.steps[s];
    int first = step.operands[0];
    int second = step.inputs().back();
    const bool swapped = second == held && first != held;
    if (swapped) std::swap(first, second);
    const bool squares = first == second && kind_of(step.operation, false) == Link::kMultiply;
    const bool is_read_later = first != held || (second == held && !squares) || is_needed(program, s + 1, held);
    if (held >= 0 && is_read_later) links.push_back({Link::kStore, held});
    if (first != held) add(Link::kLoad, first);
    squares ? links.push_back({Link::kSquare, 0}) : add(kind_of(step.operation, swapped), second);
    held = step.result;
  }
  links.push_back({Link::kStore, steps.end == std::ssize(program.steps) ? program.registers() : held});
  return links;
}

}  // namespace plica::cpu
