#include "backend/cpu/compute/computation.h"

#include <fmt/core.h>

#include <utility>

#include "backend/cpu/move/run_move.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// A chunk has whole rows from this many bytes on, so that operands are read where they lie.
constexpr Index kLongRowBytes = 192;

}  // namespace

Computation::Computation(const plan::Program& program, Box block, bool streams)
    : program_(program), streams_(streams), chunks_(prepare(std::move(block))) {}

void Computation::transpose(std::size_t read, const Shape& chunk, Box& block) {
  const Index rank = std::ssize(block.sizes);
  Strides& strides = block.maps[plan::kFirstRead + read].strides;
  const Index itemsize = program_.reads[read].itemsize;
  Shape sizes = block.sizes;
  for (Index axis = 0; axis < rank; ++axis) sizes[axis] = strides[axis] == 0 ? 1 : sizes[axis];
  // A spare line after each long row keeps the rows out of one set of the cache.
  Strides dense(rank, 0);
  Index pitch = itemsize;
  for (Index axis = rank; axis-- > 0; pitch *= sizes[axis]) {
    if (chunk[axis] == 1 && pitch % (4 * kCacheLine) == 0) pitch += kCacheLine;
    dense[axis] = sizes[axis] > 1 ? pitch : 0;
  }
  transposed_.push_back({read, transposed_bytes_, move_between(sizes, strides, dense, itemsize)});
  transposed_bytes_ += round_up(pitch, kCacheLine);
  strides = dense;
}

Chunks Computation::prepare(Box block) {
  block.fuse();
  const Index rank = std::ssize(block.sizes);
  const bool has_long_rows = rank > 0 && block.sizes.back() * program_.widest() >= kLongRowBytes;
  Axes axes;
  for (Index axis = rank; axis-- > (has_long_rows ? rank - 1 : 0);) axes.push_back(axis);
  Shape chunk(rank, 1);
  const Index elements = chunk_elements(program_, 0);
  widen_chunk(block.sizes, axes, elements, chunk);

  for (std::size_t i = 0; i < program_.reads.size(); ++i) {
    if (reads_across(block, plan::kFirstRead + i, chunk)) transpose(i, chunk, block);
  }

  if (has_long_rows && rank > 1 && chunk.back() == block.sizes.back())
    widen_chunk(block.sizes, {rank - 2}, elements, chunk);
  pitch_ = register_pitch(program_, product(chunk));
  Chunks chunks(block, chunk);
  const Strides& target = block.maps[plan::kDestination].strides;
  const Index itemsize = program_.written();
  for (const Shape& shape : chunks.shapes()) {
    const bool streams = streams_ && row_of(shape, target, itemsize).bytes >= kStreamedBytes;
    Variant& variant =
        variants_.emplace_back(Variant{{program_, {shape, block.maps}, !streams}, {}});
    const Box store{shape, {{0, target}, {0, dense_strides(shape, itemsize)}}};
    if (streams) {
      variant.store = prepare_stream(store, itemsize);
    } else if (!variant.interpreter.spaces_target()) {
      variant.store = prepare_move(store, itemsize);
    }
  }
  // What needs no registers need not fit the first-level cache either.
  if (chunks.count() == 1 || rank > 2 || variants_[0].store ||
      variants_[0].interpreter.needs_registers())
    return chunks;
  Interpreter whole(program_, block, true);
  if (whole.needs_registers() || !whole.spaces_target()) return chunks;
  variants_ = {{std::move(whole), {}}};
  pitch_ = 0;
  return {block, block.sizes};
}

void Computation::run(std::span<const std::byte*> sources, std::byte* target, std::byte* scratch,
                      Last& last, Flow& flow) const {
  Flow plain;
  for (const Transposed& transposed : transposed_) {
    run_move(transposed.move, sources[transposed.read], scratch + transposed.place, plain);
    sources[transposed.read] = scratch + transposed.place;
  }
  if (std::exchange(last.computation, this) != this || !last.registers)
    last.registers.emplace(program_, scratch + transposed_bytes_, pitch_);
  Registers& registers = *last.registers;
  for (std::size_t i = 0; i < program_.reads.size(); ++i) {
    if (!program_.reads[i].constant) registers.held[i].source = nullptr;
  }
  Chunks::Cursor now = chunks_.at(0);
  for (Index left = chunks_.count(); left > 0; --left, chunks_.advance(now)) {
    const Variant& variant = variants_[now.shape];
    std::byte* const place = target + now.offsets[plan::kDestination];
    const std::byte* const result = variant.interpreter.run(
        sources, &now.offsets[plan::kFirstRead], registers, variant.store ? nullptr : place, flow);
    if (variant.store) run_move(*variant.store, result, place, plain);
  }
}

std::string Computation::describe() const {
  std::string text;
  for (const Transposed& transposed : transposed_)
    text += cpu::describe(transposed.move) + ", then ";
  const Variant& whole = variants_[0];
  for (const Move& load : whole.interpreter.loads()) {
    if (load.family != Family::kFill) text += cpu::describe(load) + ", then ";
  }
  text += fmt::format("steps on {} elements at a time", whole.interpreter.count());
  return whole.store ? text + ", then " + cpu::describe(*whole.store) : text;
}

}  // namespace plica::cpu
