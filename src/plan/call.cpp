#include "plan/call.h"

#include "plan/plan.h"

namespace plica::plan {
namespace {

template <class SomeCall, class Visit>
void for_each_read(SomeCall& call, const Visit& visit) {
  for (auto& program : call.operands) {
    for (auto& read : program.reads) visit(read);
  }
  for (auto& read : std::span(call.epilogue.reads).subspan(1)) visit(read);
}

}  // namespace

std::vector<Read> Call::reads() const {
  std::vector<Read> all;
  for_each_read(*this, [&](const Read& read) { all.push_back(read); });
  return all;
}

std::vector<int> Call::slots() const {
  std::vector<int> all;
  for_each_read(*this, [&](const Read& read) { all.push_back(read.slot); });
  return all;
}

void Call::set_slots(std::span<const int> slots) {
  std::size_t next = 0;
  for_each_read(*this, [&](Read& read) { read.slot = slots[next++]; });
}

std::size_t Call::first_map(std::size_t operand) const {
  std::size_t first = kFirstRead;
  for (const Program& program : std::span(operands).first(operand)) first += program.reads.size();
  return first;
}

}  // namespace plica::plan
