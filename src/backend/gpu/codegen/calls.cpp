#include "backend/gpu/codegen/calls.h"

#include <algorithm>
#include <stdexcept>

#include "backend/gpu/codegen/steps.h"
#include "backend/gpu/codegen/words.h"

namespace plica::gpu {
namespace {

// No index counts the whole volume.
Index largest_of_call(const plan::Call& call) {
  Index largest = 1;
  for (std::size_t i = 0; i < call.box.sizes.size(); ++i) {
    if (call.box.maps[plan::kDestination].strides[i] == 0) largest *= call.box.sizes[i];
  }
  for (const AffineMap& map : call.box.maps) largest = std::max(largest, span_of(call.box, map));
  return largest;
}

template <class Primitive>
concept HasRoutine = requires(Primitive primitive, plan::Call call, plan::Pass pass,
                              Setting setting) { routine_for(primitive, call, pass, setting); };

}  // namespace

bool has_routine(const plan::Call& call) {
  return visit_primitive(*call.primitive,
                         []<class Primitive>(const Primitive&) { return HasRoutine<Primitive>; });
}

Routine routine_for(const plan::Call& call, const plan::Pass& pass, const Setting& setting) {
  return visit_primitive(*call.primitive,
                         [&]<class Primitive>(const Primitive& primitive) -> Routine {
                           if constexpr (HasRoutine<Primitive>) {
                             return routine_for(primitive, call, pass, setting);
                           } else {
                             throw std::logic_error(primitive.name() + " has no routine");
                           }
                         });
}

CallText::CallText(const plan::Call& call, const plan::Pass& pass, const Setting& setting)
    : RoutineText(setting, largest_of_call(call)), call_(call) {
  streams_.push_back(output(pass.output, call.box.maps[plan::kDestination].offset));
  for (const plan::Read& read : call.reads()) {
    const std::size_t map = streams_.size();
    streams_.push_back(input(fmt::format("in{}", map), read, call.box.maps[map].offset));
  }
}

std::string CallText::along(const Axes& axes, const std::string& prefix, std::size_t map) {
  Strides strides;
  for (const Index axis : axes) strides.push_back(call_.box.maps[map].strides[axis]);
  const bool moves = std::ranges::any_of(strides, [](Index stride) { return stride != 0; });
  return moves ? offset(prefix, strides, streams_[map].name) : "0";
}

void CallText::declare_indices(const Axes& axes, const std::string& prefix,
                               const std::string& flat) {
  if (axes.empty()) return;
  Shape sizes;
  for (const Index axis : axes) sizes.push_back(call_.box.sizes[axis]);
  line("count {}_flat = {};", prefix, flat);
  unflatten(prefix + "_flat", sizes, prefix);
}

std::string CallText::read(std::size_t operand, const Offset& offset) {
  const plan::Program& program = call_.operands[operand];
  std::vector<std::string> values;
  for (const plan::Read& each : program.reads) {
    const std::size_t map = call_.first_map(operand) + values.size();
    values.push_back(
        variable(bits_type(each.itemsize), streams_[map].at(offset(map), each.itemsize)));
  }
  return print_steps(*this, program, std::move(values));
}

void CallText::write(const std::string& result, const Offset& offset) {
  const plan::Program& program = call_.epilogue;
  std::vector<std::string> values = {variable(bits_type(program.reads[0].itemsize), result)};
  for (const plan::Read& each : std::span(program.reads).subspan(1)) {
    const std::size_t map = call_.first_map(call_.operands.size()) + values.size() - 1;
    values.push_back(
        variable(bits_type(each.itemsize), streams_[map].at(offset(map), each.itemsize)));
  }
  const std::string value = print_steps(*this, program, std::move(values));
  line("{} = {};", streams_[plan::kDestination].at(offset(plan::kDestination), program.written()),
       value);
}

}  // namespace plica::gpu
