#include "plan/fusion.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/shapes.h"

namespace plica::plan {
namespace {

// Makes `read` the first, with the maps that belong to both.
void move_to_front(Part& part, int read) {
  std::swap(part.program.reads[0], part.program.reads[read]);
  std::swap(part.box.maps[kFirstRead], part.box.maps[kFirstRead + read]);
  for (Step& step : part.program.steps) {
    for (int& operand : step.operands)
      operand = operand == read ? 0 : operand == 0 ? read : operand;
  }
}

std::optional<Call> with_epilogue(const Pass& producer, Part reader, const Limits& limits) {
  Call call = std::get<Call>(producer.work);
  const auto& reads = reader.program.reads;
  if (std::ranges::count(reads, producer.output, &Read::slot) != 1 ||
      reader.box.volume() != producer.size || call.reads().size() + reads.size() > 2 * limits.reads)
    return std::nullopt;
  move_to_front(reader, static_cast<int>(std::ranges::find(reads, producer.output, &Read::slot) -
                                         reads.begin()));
  if (reads[0].itemsize != producer.itemsize) return std::nullopt;
  const std::size_t added = call.box.maps.size();
  std::optional<Box> box = composed(call.box, kDestination, call.primitive->whole_axes(),
                                    reader.box, kFirstRead, producer.itemsize);
  if (!box) return std::nullopt;
  box->maps[kDestination] = box->maps[added];
  box->maps.erase(box->maps.begin() + added);
  call.box = std::move(*box);
  call.epilogue = std::move(reader.program);
  call.epilogue.reads[0].slot = kNoSlot;
  return call;
}

}  // namespace

std::optional<Box> composed(Box box, std::size_t map, std::size_t whole_axes, Box inner,
                            std::size_t key, Index itemsize) {
  inner.order_by(key);
  inner.fuse();
  const AffineMap dense = AffineMap{0, contiguous_strides(inner.sizes)}.times(itemsize);
  if (inner.maps[key] != dense) return std::nullopt;
  inner.maps.erase(inner.maps.begin() + key);
  for (const Index edge : dense.strides) {
    for (std::size_t i = box.sizes.size() - whole_axes; i-- > 0;) {
      const Index stride = box.maps[map].strides[i];
      if (stride == 0 || stride >= edge || edge % stride != 0) continue;
      const Index period = edge / stride;
      if (box.sizes[i] > period && box.sizes[i] % period == 0) box.factor(i, period);
    }
  }
  // The maps are affine if no digit of the index into `inner` ever carries.
  const AffineMap pointer = box.maps[map];
  const std::size_t added = box.maps.size();
  Indices last = unflatten(pointer.offset / itemsize, inner.sizes);
  for (const AffineMap& each : inner.maps) box.maps.push_back(box.constant(each.at(last)));
  for (std::size_t i = 0; i < box.sizes.size(); ++i) {
    if (box.sizes[i] == 1) continue;
    const Indices step = unflatten(pointer.strides[i] / itemsize, inner.sizes);
    for (std::size_t digit = 0; digit < step.size(); ++digit) {
      last[digit] += (box.sizes[i] - 1) * step[digit];
      if (last[digit] >= inner.sizes[digit]) return std::nullopt;
    }
    for (std::size_t t = 0; t < inner.maps.size(); ++t)
      box.maps[added + t].strides[i] = inner.maps[t].at(step) - inner.maps[t].offset;
  }
  return box;
}

void fuse_epilogues(Plan& plan, const Limits& limits) {
  std::vector<Pass>& passes = plan.passes;
  std::map<int, std::size_t> producers;
  for (std::size_t p = 0; p < passes.size(); ++p) {
    const auto* const call = std::get_if<Call>(&passes[p].work);
    if (call != nullptr && call->primitive->fuses() && passes[p].output >= plan.slots)
      producers[passes[p].output] = p;
  }
  if (producers.empty()) return;
  std::vector<int> readers(plan.all_slots, 0);
  for (const Pass& pass : passes) {
    for (const int input : pass.inputs) ++readers[input];
  }
  for (Pass& pass : passes) {
    const auto* const regions = std::get_if<Regions>(&pass.work);
    if (regions == nullptr || regions->size() > 1 || regions->front().parts.size() > 1) continue;
    for (const int input : std::vector(pass.inputs)) {
      if (!producers.contains(input) || readers[input] > 1) continue;
      Pass& producer = passes[producers[input]];
      std::optional<Call> call = with_epilogue(producer, regions->front().parts[0], limits);
      if (!call) continue;
      pass.inputs = call->slots();
      pass.work = std::move(*call);
      producer.output = kNoSlot;
      break;
    }
  }
  std::erase_if(passes, [](const Pass& pass) { return pass.output == kNoSlot; });
}

}  // namespace plica::plan
