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
         std::ranges::count(std::array{add, subtract, multiply, divide, square}, step.operation) >
             0;
}

std::vector<Link> links_for(const plan::Program& program, Range steps, const Pitches& pitches) {
  std::vector<Link> links;
  const auto is_scalar = [&](int place) { return place < std::ssize(pitches) && pitches[place]; };
  int held = Link::kNowhere;  // The register whose values the chain has.
  for (Index s = steps.begin; s < steps.end; ++s) {
    const plan::Step& step = program.steps[s];
    int first = step.operands[0];
    int second = step.inputs().back();
    const bool swapped = first != held && (second == held || is_scalar(first));
    if (swapped) std::swap(first, second);
    const bool squares = first == second && kind_of(step.operation, false) == Link::kMultiply;
    const bool is_read_later =
        first != held || (second == held && !squares) || is_needed(program, s + 1, held);
    if (held >= 0 && is_read_later) links.back().store = held;
    if (is_scalar(first))
      links.push_back({Link::kNowhere, Link::kCopy + Link::kScalar, first, Link::kNowhere});
    const int kind =
        squares ? +Link::kSquare
                : kind_of(step.operation, swapped) + (is_scalar(second) ? +Link::kScalar : 0);
    links.push_back(
        {first == held || is_scalar(first) ? Link::kNowhere : first, kind, second, Link::kNowhere});
    held = step.result;
  }
  for (Link& link : links) {
    if (link.kind >= Link::kScalar) link.pitch = pitches[link.operand].value_or(0);
  }
  links.back().store = steps.end == std::ssize(program.steps) ? program.registers() : held;
  return links;
}

}  // namespace plica::cpu
