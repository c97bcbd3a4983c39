#include "plan/program.h"

#include <algorithm>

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

Program program_for(Read read, const Conversions& conversions) {
  Program program{{read}, {}};
  int current = 0;
  for (std::size_t i = conversions.size(); i-- > 0;) {
    for (DType type = conversions[i].from; type != conversions[i].to; current = 1 - current) {
      program.steps.push_back({type, next_hop(type, conversions[i].to), current, 1 - current});
      type = program.steps.back().to;
    }
  }
  return program;
}

}  // namespace plica::plan
