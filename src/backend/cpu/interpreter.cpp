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
constexpr Index kSpareLines = 9;
// While the next tile is being fetched, a stage stops after this many to ask for a few more lines.
constexpr Index kSlice = 128;

}  // namespace

Index chunk_elements(const plan::Program& program, Index spare) {
  const Index fitting = tuning().register_bytes / ((program.registers() + spare) * program.widest());
  const Index fewest = std::min(kFewestElements, tuning().register_bytes / 8);
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(std::clamp(fitting, fewest, kMostElements))));
}

// A load waits for a recent store whose address differs by a multiple of 4 KiB, so spare lines keep
// equal places in the registers apart.
Index register_pitch(const plan::Program& program, Index elements) {
  return (ceil_div(elements * program.widest(), kCacheLine) + kSpareLines) * kCacheLine;
}

Registers::Registers(const plan::Program& program, std::byte* start, Index bytes_each)
    : memory(start), pitch(bytes_each), held(program.reads.size(), {nullptr, nullptr, 0}) {
  for (int i = 0, count = program.registers(); i <= count; ++i) places.push_back(own(i));
}

Interpreter::Interpreter(const plan::Program& program, const Box& chunk)
    : program_(&program), count_(chunk.volume()), target_(program.registers()) {
  std::vector<bool> is_uniform(program.reads.size());
  for (std::size_t i = 0; i < is_uniform.size(); ++i) is_uniform[i] = chunk.distinct(plan::kFirstRead + i) == 1;
  add_stages(is_uniform);
  for (std::size_t i = 0; i < is_uniform.size(); ++i) {
    const Strides& strides = chunk.tracks[plan::kFirstRead + i].strides;
    const Index itemsize = program.reads[i].itemsize;
    Input& input = inputs_.emplace_back(Input{-1, is_uniform[i]});
    const auto needs_it_spread = [&](const plan::Step& step) {
      return !is_chainable(step) && std::ranges::count(step.inputs(), i) > 0;
    };
    if (is_dense(chunk.sizes, strides, itemsize) ||
        (is_uniform[i] && !stages_.empty() && std::ranges::none_of(program.steps, needs_it_spread))) {
      continue;
    }
    input.load = static_cast<int>(loads_.size());
    loads_.push_back(move_between(chunk.sizes, strides, dense_strides(chunk.sizes, itemsize), itemsize));
  }
}

void Interpreter::add_stages(const std::vector<bool>& is_uniform) {
  const auto& steps = program_->steps;
  for (Range run{0, 0}; run.begin < std::ssize(steps); run.begin = run.end) {
    const plan::Step& first = steps[run.end++];
    if (!is_chainable(first)) {
      stages_.push_back({&first, step_kernel(first.operation, first.from, first.to), nullptr, {}, cost_of(first.operation)});
      continue;
    }
    Index cost = cost_of(first.operation);
    for (; run.end < std::ssize(steps) && is_chainable(steps[run.end]) && steps[run.end].from == first.from; ++run.end) {
      cost += cost_of(steps[run.end].operation);
    }
    stages_.push_back({nullptr, nullptr, chain_kernel(first.from), links_for(*program_, run, is_uniform), cost});
  }
}

const std::byte* Interpreter::load(std::size_t read, const std::byte* source, Registers& registers) const {
  const Input& input = inputs_[read];
  if (input.load < 0) return source;
  Registers::Held& held = registers.held[read];
  const Interpreter* const loader = input.is_uniform ? nullptr : this;
  if (held.source != source || held.loader != loader || held.count < count_) {
    Flow flow;
    run_move(loads_[input.load], source, registers.own(read), flow);
    held = {source, loader, count_};
  }
  return registers.own(read);
}

void Interpreter::run(const Stage& stage, std::byte* const* places, Range elements) const {
  if (stage.step == nullptr) return stage.chain(stage.links, places, elements);
  const plan::Step& step = *stage.step;
  const Index from = elements.begin * itemsize(step.from);
  const auto [a, b, c] = step.operands;
  stage.kernel(places[a] + (step.inputs().size() == 3 ? elements.begin : from), places[b] + from, places[c] + from,
               places[&stage == &stages_.back() ? target_ : step.result] + elements.begin * itemsize(step.to), elements.size());
}

const std::byte* Interpreter::run(std::span<const std::byte* const> bases, const Index* offsets,
                                  Registers& registers, std::byte* target, Flow& flow) const {
  if (stages_.empty()) {
    const std::byte* const source = bases[0] + offsets[0];
    if (inputs_[0].load < 0 || target == nullptr) return load(0, source, registers);
    Flow plain;
    run_move(loads_[0], source, target, plain);
    return target;
  }
  std::byte** const places = registers.places.data();
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    places[i] = const_cast<std::byte*>(load(i, bases[i] + offsets[i], registers));  // No step writes it.
  }
  places[target_] = target != nullptr ? target : registers.own(program_->steps.back().result);
  const Index slice = flow.is_fetching() ? kSlice : count_;
  for (const Stage& stage : stages_) {
    for (Index begin = 0; begin < count_; begin += slice) {
      const Range elements{begin, std::min(begin + slice, count_)};
      run(stage, places, elements);
      flow.progress(elements.size() * stage.cost);
    }
  }
  return places[target_];
}

}  // namespace plica::cpu
