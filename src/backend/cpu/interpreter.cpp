#include "backend/cpu/interpreter.h"

#include <algorithm>
#include <bit>

#include "backend/cpu/run_move.h"
#include "backend/cpu/tuning.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// With fewer elements, calling a kernel takes as long as running it.
constexpr Index kFewestElements = 256;
constexpr Index kMostElements = 2048;
// The hardware finds shorter runs by itself no better, but their lines would crowd its queue.
constexpr Index kMostFetchedLines = 256;

}  // namespace

Index chunk_elements(const plan::Program& program, Index spare) {
  const Index fitting = tuning().register_bytes / ((program.registers() + spare) * program.widest());
  const Index fewest = std::min(kFewestElements, tuning().register_bytes / 8);
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(std::clamp(fitting, fewest, kMostElements))));
}

// A spare line keeps equal places in the registers out of one set of the cache.
Index register_pitch(const plan::Program& program, Index elements) {
  return (ceil_div(elements * program.widest(), kCacheLine) | 1) * kCacheLine;
}

Interpreter::Interpreter(const plan::Program& program, const Box& chunk)
    : program_(&program), count_(chunk.volume()) {
  for (std::size_t i = 0; i < program.reads.size(); ++i) {
    const Strides& strides = chunk.tracks[plan::kFirstRead + i].strides;
    const Index itemsize = program.reads[i].itemsize;
    Input& input = inputs_.emplace_back();
    input.is_uniform = chunk.distinct(plan::kFirstRead + i) == 1;
    if (!input.is_uniform) input.lines = lines_of(chunk.sizes, strides, itemsize, 1);
    if (std::ssize(input.lines) > kMostFetchedLines) input.lines.clear();
    if (is_dense(chunk.sizes, strides, itemsize)) continue;
    input.load = static_cast<int>(loads_.size());
    loads_.push_back(move_between(chunk.sizes, strides, dense_strides(chunk.sizes, itemsize), itemsize));
  }
  for (const plan::Step& step : program.steps) {
    kernels_.push_back(step_kernel(step.operation, step.from, step.to));
  }
}

const std::byte* Interpreter::load(std::size_t read, const std::byte* source, Registers& registers) const {
  const Input& input = inputs_[read];
  if (input.load < 0) return source;
  Registers::Held& held = registers.held[read];
  const Interpreter* const loader = input.is_uniform ? nullptr : this;
  if (held.source != source || held.loader != loader || held.count < count_) {
    Flow flow;
    run_move(loads_[input.load], source, registers[read], flow);
    held = {source, loader, count_};
  }
  return registers[read];
}

const std::byte* Interpreter::run(const Sources& sources, Registers& registers, std::byte* target,
                                  Flow& flow) const {
  const std::size_t reads = inputs_.size();
  const std::size_t steps = kernels_.size();
  // A processor drops prefetches that come in a burst, so each step asks for its share.
  const auto fetch = [&](std::size_t share, std::size_t shares) {
    for (std::size_t i = 0; sources.later != nullptr && i < reads; ++i) {
      const std::vector<Index>& lines = inputs_[i].lines;
      if (sources.later[i] == sources.offsets[i]) continue;
      const std::byte* const later = sources.bases[i] + sources.later[i];
      const std::size_t end = lines.size() * (share + 1) / shares;
      for (std::size_t k = lines.size() * share / shares; k < end; ++k) {
        __builtin_prefetch(later + lines[k], 0, kSecondLevel);
      }
    }
  };
  if (steps == 0) {
    fetch(0, 1);
    const std::byte* const source = sources.bases[0] + sources.offsets[0];
    if (inputs_[0].load < 0 || target == nullptr) return load(0, source, registers);
    run_move(loads_[0], source, target, flow);
    return target;
  }

  SmallVector<const std::byte*, 64> places(reads, nullptr);
  for (std::size_t i = 0; i < reads; ++i) {
    places[i] = load(i, sources.bases[i] + sources.offsets[i], registers);
  }
  const auto place = [&](int i) -> const std::byte* {
    return static_cast<std::size_t>(i) < reads ? places[i] : registers[i];
  };
  std::byte* result = nullptr;
  for (std::size_t s = 0; s < steps; ++s) {
    const plan::Step& step = program_->steps[s];
    result = s + 1 == steps && target != nullptr ? target : registers[step.result];
    fetch(s, steps);
    kernels_[s](place(step.operands[0]), place(step.operands[1]), place(step.operands[2]), result, count_);
    flow.ahead.progress(count_);
  }
  return result;
}

}  // namespace plica::cpu
