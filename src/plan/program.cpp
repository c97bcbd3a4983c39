#include "plan/program.h"

#include <algorithm>
#include <utility>

namespace plica::plan {

int Program::registers() const {
  auto count = static_cast<int>(reads.size());
  for (const Step& step : steps) count = std::max(count, step.result + 1);
  return count;
}

int Program::widest() const {
  int bytes = 1;
  for (const Read& read : reads) bytes = std::max(bytes, read.itemsize);
  for (const Step& step : steps) bytes = std::max(bytes, itemsize(step.to));
  return bytes;
}

int Program::cost() const {
  int sum = 0;
  for (const Step& step : steps) sum += cost_of(step.operation);
  return sum;
}

Program program_for(Read read, const Conversions& conversions) {
  Draft draft;
  int value = 0;
  for (const Conversion& conversion : conversions) value = draft.convert(value, conversion);
  return draft.finish({read}, {&value, 1});
}

std::array<int, 3> Draft::compute(int value, Operation operation, DType type) {
  std::array<int, 3> operands{};
  for (int i = 0; i < arity(operation); ++i) operands[i] = values_++;
  steps_.push_back({operation, type, result_of(operation, type), operands, value});
  return operands;
}

int Draft::convert(int value, Conversion conversion) {
  const DType hop = next_hop(conversion.from, conversion.to);
  if (hop != conversion.to) value = convert(value, {hop, conversion.to});
  steps_.push_back({Operation::cast, conversion.from, hop, {values_}, value});
  return values_++;
}

void Draft::replace(int value, int by) {
  for (Step& step : steps_) std::ranges::replace(step.operands, value, by);
}

// A register is used again once the last step that reads it has run. It keeps its elements' size,
// so that the steps can also run together on a few elements at a time.
Program Draft::finish(SmallVector<Read, 2> reads, std::span<const int> values) const {
  Program program{std::move(reads), {}};
  if (steps_.empty()) return program;
  std::vector<int> uses(values_, 0);
  for (const Step& step : steps_) {
    for (const int value : step.inputs()) ++uses[value];
  }
  std::vector<int> places(values_, 0);
  int registers = 0;
  for (const int value : values) places[value] = registers++;
  std::vector<int> idle;
  std::vector<int> sizes(values.size() + steps_.size(), 0);
  for (std::size_t s = steps_.size(); s-- > 0;) {
    Step step = steps_[s];
    const auto found = std::find_if(idle.rbegin(), idle.rend(),
                                    [&](int each) { return sizes[each] == itemsize(step.to); });
    step.result = places[step.result] = found != idle.rend() ? *found : registers++;
    sizes[step.result] = itemsize(step.to);
    std::erase(idle, step.result);
    for (int i = 0; i < arity(step.operation); ++i) {
      const int value = std::exchange(step.operands[i], places[step.operands[i]]);
      if (--uses[value] == 0 && places[value] >= std::ssize(values)) idle.push_back(places[value]);
    }
    program.steps.push_back(step);
  }
  return program;
}

}  // namespace plica::plan
