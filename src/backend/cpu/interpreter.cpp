#include "backend/cpu/interpreter.h"

#include <algorithm>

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
// While the next tile is being fetched, a stage stops now and then to ask for this many more lines.
constexpr Index kBurstLines = 16;
constexpr Index kShortestSlice = 128;
constexpr Index kChainedRowBytes = 256;

bool is_only_chained(const plan::Program& program, std::size_t read) {
  return !program.steps.empty() && std::ranges::all_of(program.steps, [&](const plan::Step& step) {
    return is_chainable(step) || std::ranges::count(step.inputs(), read) == 0;
  });
}

}  // namespace

Index chunk_elements(const plan::Program& program, Index spare) {
  // Chains seldom spread a constant, and keep one result out of memory.
  const Index idle = std::ranges::count_if(program.reads, &plan::Read::constant) +
                     (std::ranges::any_of(program.steps, is_chainable) ? 1 : 0);
  const Index busy = std::max<Index>(program.registers() + spare - idle, 1);
  const Index fitting = tuning().register_bytes / (busy * program.widest());
  const Index fewest = std::min(kFewestElements, tuning().register_bytes / 8);
  return power_up_to(std::clamp(fitting, fewest, kMostElements));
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
    : program_(&program),
      count_(chunk.volume()),
      row_length_(count_),
      target_(program.registers()) {
  const Pitches pitches = find_pitches(chunk);
  add_stages(pitches);
  for (std::size_t i = 0; i < pitches.size(); ++i) {
    const Strides& strides = chunk.tracks[plan::kFirstRead + i].strides;
    const Index itemsize = program.reads[i].itemsize;
    Input& input = inputs_.emplace_back(Input{-1, chunk.distinct(plan::kFirstRead + i) == 1});
    if (is_dense(chunk.sizes, strides, itemsize) || (pitches[i] && is_only_chained(program, i)))
      continue;
    input.load = static_cast<int>(loads_.size());
    loads_.push_back(
        move_between(chunk.sizes, strides, dense_strides(chunk.sizes, itemsize), itemsize));
  }
}

// Chains take a read that is one value a row where it lies, if the rows are whole blocks of theirs.
Pitches Interpreter::find_pitches(const Box& chunk) {
  Pitches pitches(program_->reads.size());
  for (std::size_t i = 0; i < pitches.size(); ++i) {
    Box read{chunk.sizes, {chunk.tracks[plan::kFirstRead + i]}};
    read.fuse();
    if (read.distinct(0) == 1) pitches[i] = 0;
    if (read.sizes.size() != 2 || read.tracks[0].strides[1] != 0 || !is_only_chained(*program_, i))
      continue;
    const Index length = read.sizes[1];
    if (length * program_->reads[i].itemsize % kChainedRowBytes == 0 &&
        (row_length_ == count_ || row_length_ == length)) {
      row_length_ = length;
      pitches[i] = read.tracks[0].strides[0];
    }
  }
  return pitches;
}

void Interpreter::add_stages(const Pitches& pitches) {
  const auto& steps = program_->steps;
  for (Range run{0, 0}; run.begin < std::ssize(steps); run.begin = run.end) {
    const plan::Step& first = steps[run.end++];
    if (!is_chainable(first)) {
      stages_.push_back({&first,
                         step_kernel(first.operation, first.from, first.to),
                         nullptr,
                         {},
                         cost_of(first.operation)});
      continue;
    }
    Index cost = cost_of(first.operation);
    for (; run.end < std::ssize(steps) && is_chainable(steps[run.end]) &&
           steps[run.end].from == first.from;
         ++run.end) {
      cost += cost_of(steps[run.end].operation);
    }
    stages_.push_back(
        {nullptr, nullptr, chain_kernel(first.from), links_for(*program_, run, pitches), cost});
  }
}

const std::byte* Interpreter::load(std::size_t read, const std::byte* source,
                                   Registers& registers) const {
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
  if (stage.step == nullptr) return stage.chain(stage.links, places, elements, row_length_);
  const plan::Step& step = *stage.step;
  const Index from = elements.begin * itemsize(step.from);
  const auto [a, b, c] = step.operands;
  stage.kernel(places[a] + (step.inputs().size() == 3 ? elements.begin : from), places[b] + from,
               places[c] + from,
               places[&stage == &stages_.back() ? target_ : step.result] +
                   elements.begin * itemsize(step.to),
               elements.size());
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
    places[i] =
        const_cast<std::byte*>(load(i, bases[i] + offsets[i], registers));  // No step writes it.
  }
  places[target_] = target != nullptr ? target : registers.own(program_->steps.back().result);
  const Index burst = flow.is_fetching() ? kBurstLines * flow.ahead.pace() : 0;
  for (const Stage& stage : stages_) {
    Index slice = burst > 0 ? kShortestSlice : count_;
    while (slice < count_ && 2 * slice * stage.cost <= burst) slice *= 2;
    for (Index begin = 0; begin < count_; begin += slice) {
      const Range elements{begin, std::min(begin + slice, count_)};
      run(stage, places, elements);
      flow.progress(elements.size() * stage.cost);
    }
  }
  return places[target_];
}

}  // namespace plica::cpu
