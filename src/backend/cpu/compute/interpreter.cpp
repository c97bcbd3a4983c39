#include "backend/cpu/compute/interpreter.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "backend/cpu/move/run_move.h"
#include "backend/cpu/tuning.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// With fewer elements, calling a kernel takes as long as running it.
constexpr Index kFewestElements = 256;
constexpr Index kMostBytes = 16384;
constexpr Index kSpareLines = 9;
constexpr Index kShortestSlice = 256;
// Shorter rows are gathered, so that they fill the vectors.
constexpr Index kRowBytesInPlace = 192;
// As many as NumPy adds one after another.
constexpr Index kRowsInOrder = 16;
// A compiled loop does what is left of this many elements one by one.
constexpr Index kLoopRound = 64;

}  // namespace

Index chunk_elements(const plan::Program& program, Index spare) {
  // Chains seldom spread a constant, and keep their own values out of the registers.
  const std::vector<Run> runs = runs_of(program);
  const auto is_chain = [](const Run& run) { return run.lanes.has_value(); };
  const bool is_one_chain = runs.size() <= 1 && std::ranges::all_of(runs, is_chain);
  const Index chained = std::ranges::any_of(runs, is_chain) ? 1 : 0;
  const Index values = is_one_chain ? 1 : program.registers() - std::ssize(program.reads) - chained;
  const Index reads =
      std::ssize(program.reads) - std::ranges::count_if(program.reads, &plan::Read::constant);
  const Index busy = (is_one_chain ? std::min<Index>(reads, 2) : reads) + values + spare;
  const Index fitting =
      std::min(tuning().register_bytes / std::max<Index>(busy, 1), kMostBytes) / program.widest();
  return power_up_to(std::max(fitting, std::min(kFewestElements, tuning().register_bytes / 8)));
}

// A load waits for a recent store whose address differs by a multiple of 4 KiB, so spare lines keep
// equal places in the registers apart.
Index register_pitch(const plan::Program& program, Index elements) {
  return (ceil_div(elements * program.widest(), kCacheLine) + kSpareLines) * kCacheLine;
}

Registers::Registers(const plan::Program& program, std::byte* start, Index bytes_each)
    : memory(start), pitch(bytes_each), held(program.reads.size(), {nullptr, nullptr, 0}) {
  for (int i = 0, count = program.registers(); i <= count; ++i) places.push_back(own(i));
  for_chains = places.back();
}

Interpreter::Interpreter(const plan::Program& program, Box chunk, bool may_space_target)
    : program_(&program),
      runs_(runs_of(program)),
      count_(chunk.volume()),
      row_length_(count_),
      target_(program.registers()) {
  if (!may_space_target) chunk.maps[plan::kDestination] = chunk.constant(0);
  chunk.fuse_to_rows();
  const bool has_rows = !program.steps.empty() && chunk.sizes.size() == 2 &&
                        chunk.sizes[1] * program.widest() >= kRowBytesInPlace;
  if (has_rows) row_length_ = chunk.sizes[1];
  const auto spacing_in_place = [&](std::size_t map, Index size) -> std::optional<Spacing> {
    const Strides& strides = chunk.maps[map].strides;
    if (is_dense(chunk.sizes, strides, size)) return Spacing{row_length_ * size, size, true};
    if (has_rows && strides[1] == size) return Spacing{strides[0], size, true};
    const bool is_uniform = chunk.distinct(map) == 1;
    if (map == plan::kDestination || !takes_scalars(map - plan::kFirstRead, is_uniform))
      return std::nullopt;
    if (is_uniform) return Spacing{0, 0};
    return has_rows && strides[1] == 0 ? std::optional(Spacing{strides[0], 0}) : std::nullopt;
  };
  for (std::size_t i = 0; i < program.reads.size(); ++i) {
    const std::size_t map = plan::kFirstRead + i;
    const Index size = program.reads[i].itemsize;
    const std::optional<Spacing> spacing = spacing_in_place(map, size);
    spacings_.push_back(spacing.value_or(Spacing{row_length_ * size, size}));
    inputs_.push_back({spacing ? -1 : static_cast<int>(loads_.size()), chunk.distinct(map) == 1});
    if (spacing) continue;
    loads_.push_back(
        move_between(chunk.sizes, chunk.maps[map].strides, dense_strides(chunk.sizes, size), size));
  }
  const Index size = program.written();
  const std::optional<Spacing> spacing =
      may_space_target ? spacing_in_place(plan::kDestination, size) : std::nullopt;
  spaces_target_ = spacing.has_value();
  spacings_.push_back(spacing.value_or(Spacing{row_length_ * size, size}));
  for (const Run& each : runs_) add_stage(each);
}

bool Interpreter::takes_scalars(std::size_t read, bool is_uniform) const {
  for (const auto& [steps, lanes] : runs_) {
    for (Index s = steps.begin; s < steps.end; ++s) {
      const plan::Step& step = program_->steps[s];
      for (std::size_t i = 0; i < step.inputs().size(); ++i) {
        if (std::cmp_not_equal(step.operands[i], read)) continue;
        if (lanes ? !takes_scalar(step, i)
                  : !is_uniform || i != 1 || uniform_kernel(step.operation, step.from) == nullptr)
          return false;
      }
    }
  }
  return !runs_.empty();
}

// The lanes of the last steps, if those can be a chain that gives floats.
std::optional<DType> Interpreter::float_chain() const {
  const std::optional<DType> lanes = runs_.empty() ? std::nullopt : runs_.back().lanes;
  return lanes && kind(*lanes) == Kind::Float && program_->steps.back().to == lanes ? lanes
                                                                                    : std::nullopt;
}

Index Interpreter::fold(plan::Operation combine, Index length) {
  const std::optional<DType> lanes = float_chain();
  if (!lanes) return 1;
  const ChainKernels kernels = chain_kernels(*lanes);
  Stage& last = stages_.back();
  if (length % kernels.block_elements != 0 || last.row_length % kernels.block_elements != 0)
    return 1;
  last.step = nullptr;
  last.chain = kernels.run;
  last.links = folding(chain_for(*program_, runs_.back().steps, *lanes, spacings_, row_length_),
                       combine, kernels.block_vectors);
  return kernels.block_vectors;
}

Index Interpreter::accumulate(plan::Operation combine, Index width) {
  if (!float_chain()) return 1;
  Stage& last = stages_.back();
  if (last.step != nullptr || last.row_length != width) return 1;
  last.links.places[last.links.target].spacing.row = 0;
  accumulating_ = accumulating(last.links, combine);
  return kRowsInOrder;
}

void Interpreter::run_accumulating(Registers& registers, Flow& flow) const {
  const Stage& stage = stages_.back();
  std::byte** const places = registers.places.data();
  std::byte* const first = places[target_];
  const Index width = stage.row_length;
  for (Index begin = 0; begin < count_; begin += kRowsInOrder * width) {
    const Index end = std::min(begin + kRowsInOrder * width, count_);
    stage.chain(stage.links, places, registers.for_chains, {begin, begin + width}, width,
                flow.fewest_fetched);
    if (begin + width < end)
      stage.chain(accumulating_, places, registers.for_chains, {begin + width, end}, width,
                  flow.fewest_fetched);
    flow.progress((end - begin) * stage.cost);
    places[target_] += width * program_->written();
  }
  places[target_] = first;
}

Index Interpreter::row_length_for(Range steps) const {
  const auto has_gaps = [&](const Spacing& each) { return each.row != row_length_ * each.element; };
  bool gaps = steps.end == std::ssize(program_->steps) && has_gaps(spacings_.back());
  for (Index s = steps.begin; s < steps.end; ++s) {
    for (const int input : program_->steps[s].inputs())
      gaps |= input < std::ssize(inputs_) && has_gaps(spacings_[input]);
  }
  return gaps ? row_length_ : count_;
}

void Interpreter::add_stage(const Run& run) {
  Stage& stage = stages_.emplace_back(
      Stage{nullptr, nullptr, false, nullptr, {}, 0, row_length_for(run.steps)});
  for (Index s = run.steps.begin; s < run.steps.end; ++s)
    stage.cost += cost_of(program_->steps[s].operation);
  // A loop is a little faster at a single step, but has no operands of one value a row.
  const auto is_scalar = [&](int input) {
    return input < std::ssize(inputs_) && spacings_[input].element == 0;
  };
  if (run.lanes && (run.steps.size() > 1 ||
                    std::ranges::any_of(program_->steps[run.steps.begin].inputs(), is_scalar))) {
    stage.chain = chain_kernels(*run.lanes).run;
    stage.links = chain_for(*program_, run.steps, *run.lanes, spacings_, row_length_);
    return;
  }
  const plan::Step& step = *(stage.step = &program_->steps[run.steps.begin]);
  const int second = step.inputs().back();
  if (second < std::ssize(inputs_) && inputs_[second].is_uniform)
    stage.kernel = uniform_kernel(step.operation, step.from);
  stage.is_uniform = stage.kernel != nullptr;
  if (!stage.is_uniform) stage.kernel = step_kernel(step.operation, step.from, step.to);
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

void Interpreter::run(const Stage& stage, const Registers& registers, Range elements,
                      int fewest_fetched) const {
  std::byte* const* const places = registers.places.data();
  const Index length = stage.row_length;
  if (stage.step == nullptr)
    return stage.chain(stage.links, places, registers.for_chains, elements, length, fewest_fetched);
  for (Index row = elements.begin < length ? 0 : elements.begin / length;
       row * length < elements.end; ++row) {
    run_step(stage, places, row,
             {std::max<Index>(elements.begin - row * length, 0),
              std::min(elements.end - row * length, length)});
  }
}

void Interpreter::run_step(const Stage& stage, std::byte* const* places, Index row,
                           Range columns) const {
  const plan::Step& step = *stage.step;
  const auto at = [&](int place, Index size, Index column) {
    const Index pitch = place < std::ssize(inputs_) ? spacings_[place].row
                        : place == target_          ? spacings_.back().row
                                                    : row_length_ * size;
    return places[place] + row * pitch + column * size;
  };
  const auto run_from = [&](Index column, std::byte* to, Index count) {
    const Index size = itemsize(step.from);
    const auto [a, b, c] = step.operands;
    const std::size_t arity = step.inputs().size();
    stage.kernel(at(a, arity == 3 ? 1 : size, column),
                 arity > 1 ? at(b, size, stage.is_uniform ? 0 : column) : nullptr,
                 arity > 2 ? at(c, size, column) : nullptr, to, count);
  };
  const Index size = itemsize(step.to);
  std::byte* const to = at(&stage == &stages_.back() ? target_ : step.result, size, columns.begin);
  const Index count = columns.size();
  if (count < kLoopRound || count % kLoopRound < 8 || stage.cost > 1 ||
      std::min(size, Index{itemsize(step.from)}) > 2) {
    return run_from(columns.begin, to, count);
  }
  // The last round goes first, since the target may lie on a read.
  std::array<std::byte, kLoopRound * itemsize(complex128)> last;
  run_from(columns.end - kLoopRound, last.data(), kLoopRound);
  run_from(columns.begin, to, count - count % kLoopRound);
  // A copy of a variable length would be a slow string instruction.
  for (Index done = 0; done < kLoopRound * size; done += kLoopRound)
    std::memcpy(to + (count - kLoopRound) * size + done, last.data() + done, kLoopRound);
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
  const Index burst = flow.is_fetching() ? tuning().burst_lines * flow.ahead.pace() : 0;
  for (const Stage& stage : stages_) {
    if (!accumulating_.links.empty() && &stage == &stages_.back()) {
      run_accumulating(registers, flow);
      break;
    }
    Index slice = burst > 0 ? kShortestSlice : count_;
    while (slice < count_ && 2 * slice * stage.cost <= burst) slice *= 2;
    for (Index begin = 0; begin < count_; begin += slice) {
      const Range elements{begin, std::min(begin + slice, count_)};
      run(stage, registers, elements, flow.fewest_fetched);
      flow.progress(elements.size() * stage.cost);
    }
  }
  return places[target_];
}

}  // namespace plica::cpu
