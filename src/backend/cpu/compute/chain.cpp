#include "backend/cpu/compute/chain.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/cache_line.h"

namespace plica::cpu {
namespace {

using plan::Operation;

// The links of a step: one for when the chain holds its first operand, perhaps one for when it
// holds the second, and one to follow either.
struct Recipe {
  int first;
  std::optional<int> second = std::nullopt;
  std::optional<int> then = std::nullopt;
};

std::optional<Recipe> recipe_for_bools(Operation operation) {
  using enum Operation;
  switch (operation) {
    case logical_and:
    case bitwise_and:
    case multiply:
    case minimum:
      return Recipe{Link::kAnd, Link::kAnd};
    case logical_or:
    case bitwise_or:
    case add:
    case maximum:
      return Recipe{Link::kOr, Link::kOr};
    case logical_xor:
    case bitwise_xor:
    case not_equal:
      return Recipe{Link::kXor, Link::kXor};
    case logical_not:
    case bitwise_invert:
      return Recipe{Link::kNot};
    default:
      return std::nullopt;
  }
}

std::optional<Recipe> recipe_for_numbers(Operation operation, DType type) {
  using enum Operation;
  const bool is_float = kind(type) == Kind::Float;
  const bool is_signed = kind(type) == Kind::Signed;
  const Link::Kind below = is_signed ? Link::kSignedLess : Link::kLess;
  const Link::Kind above = is_signed ? Link::kSignedGreater : Link::kGreater;
  const auto given = [](bool condition, Recipe recipe) {
    return condition ? std::optional(recipe) : std::nullopt;
  };
  const auto either = [](Link::Kind link) { return Recipe{link, link}; };
  // clang-format off
  switch (operation) {
    case add: return either(Link::kAdd);
    case subtract: return Recipe{Link::kSubtract, Link::kSubtractFrom};
    case multiply: return either(Link::kMultiply);
    case divide: return Recipe{Link::kDivide, Link::kDivideInto};
    case maximum:
      if (is_float) return Recipe{Link::kMaximum, Link::kMaximumOf};
      return either(is_signed ? Link::kSignedMaximum : Link::kMaximum);
    case minimum:
      if (is_float) return Recipe{Link::kMinimum, Link::kMinimumOf};
      return either(is_signed ? Link::kSignedMinimum : Link::kMinimum);
    case equal: return either(Link::kEqual);
    case not_equal: return Recipe{Link::kEqual, Link::kEqual, Link::kNot};
    case less: return Recipe{below, above};
    case greater: return Recipe{above, below};
    case less_equal:
      return is_float ? Recipe{Link::kAtMost, Link::kAtLeast} : Recipe{above, below, Link::kNot};
    case greater_equal:
      return is_float ? Recipe{Link::kAtLeast, Link::kAtMost} : Recipe{below, above, Link::kNot};
    case bitwise_and: return either(Link::kAnd);
    case bitwise_or: return either(Link::kOr);
    case bitwise_xor: return either(Link::kXor);
    case bitwise_invert: return Recipe{Link::kNot};
    case bitwise_left_shift: return given(itemsize(type) >= 4, {Link::kShiftLeft});
    case bitwise_right_shift:
      return given(itemsize(type) >= 4, {is_signed ? Link::kSignedShiftRight : Link::kShiftRight});
    case where: return Recipe{Link::kElse, Link::kThen};
    case square: return Recipe{Link::kSquare};
    case sqrt: return Recipe{Link::kRoot};
    case negative: return Recipe{Link::kNegate};
    case abs: return given(is_float || is_signed, {Link::kMagnitude});
    case floor: return Recipe{Link::kFloor};
    case ceil: return Recipe{Link::kCeil};
    case round: return Recipe{Link::kRound};
    case trunc: return Recipe{Link::kTrunc};
    case isnan: return given(is_float, {Link::kIsNan});
    default: return std::nullopt;
  }
  // clang-format on
}

// Signed integers have the lanes of unsigned ones.
std::optional<DType> lanes_of(DType type) {
  if (type == float32 || type == float64) return type;
  if (!is_integer(type)) return std::nullopt;
  constexpr DType kUnsigned[] = {uint8, uint16, uint32, uint64};
  return *std::ranges::find(kUnsigned, itemsize(type), itemsize);
}

std::optional<Recipe> recipe_for(const plan::Step& step, DType lanes) {
  const bool is_own = lanes_of(step.from) == lanes;
  if (step.operation != Operation::cast) {
    if (step.from == bool_) return recipe_for_bools(step.operation);
    return is_own ? recipe_for_numbers(step.operation, step.from) : std::nullopt;
  }
  if (lanes_of(step.to) == lanes && (is_own || widens(step.from, lanes)))
    return Recipe{step.from == bool_ ? Link::kCount : Link::kNothing};
  if (!is_own || !narrows(lanes, step.to)) return std::nullopt;
  return Recipe{step.to == bool_ ? Link::kIsNonzero : Link::kRoundTo + static_cast<int>(step.to)};
}

// The lanes of a chain that begins with the step. Bools by themselves fill the most of them as
// bytes.
std::optional<DType> first_lanes(const plan::Step& step) {
  for (const DType type : {step.to, step.from, uint8}) {
    const std::optional<DType> lanes = lanes_of(type);
    if (lanes && recipe_for(step, *lanes) && chain_kernels(*lanes).run != nullptr) return lanes;
  }
  return std::nullopt;
}

// Whether a step from `first` on reads what the register holds after step `first - 1`. Only the
// steps in `counted` count.
bool is_needed(const plan::Program& program, Index first, Range counted, int place) {
  for (Index s = first; s < std::min(counted.end, std::ssize(program.steps)); ++s) {
    if (s >= counted.begin && std::ranges::count(program.steps[s].inputs(), place) > 0) return true;
    if (program.steps[s].result == place) break;
  }
  return false;
}

// The types as which a chain has met its registers. A bitcast may give another view of one, and
// that is in the lanes only if both views are.
class Views {
 public:
  explicit Views(DType lanes) : lanes_(lanes) {}

  // Returns whether the step agrees with the earlier ones.
  bool add(const plan::Step& step) {
    for (std::size_t i = 0; i < step.inputs().size(); ++i) {
      const DType type = step.operation == Operation::where && i == 0 ? bool_ : in_lanes(step.from);
      if (types_.try_emplace(step.operands[i], type).first->second != type) return false;
    }
    types_[step.result] = in_lanes(step.to);
    return true;
  }

 private:
  DType in_lanes(DType type) const { return lanes_of(type) == lanes_ ? lanes_ : type; }

  DType lanes_;
  std::map<int, DType> types_;
};

class ChainBuilder {
 public:
  ChainBuilder(const plan::Program& program, Range steps, DType lanes,
               std::span<const Spacing> spacings, Index row_length)
      : program_(program),
        steps_(steps),
        lanes_(lanes),
        spacings_(spacings),
        row_length_(row_length) {
    for (Index s = steps.begin; s < steps.end; ++s) {
      for (const int input : program.steps[s].inputs()) {
        if (is_read(input) && spacings[input].is_tensor) place_of(input, bool_);
      }
    }
    chain.tensors = static_cast<int>(chain.places.size());
    if (steps.end == std::ssize(program.steps)) {
      chain.target = place_of(program.registers(), bool_);
      chain.tensors += spacings.back().is_tensor ? 1 : 0;
    }
    for (now_ = steps.begin; now_ < steps.end; ++now_) add(program.steps[now_]);
  }

  Chain chain;

 private:
  bool is_own(DType type) const { return lanes_of(type) == lanes_; }
  bool is_read(int value) const { return value < std::ssize(program_.reads); }
  bool is_scalar(int value) const { return is_read(value) && spacings_[value].element == 0; }
  bool is_needed_here(Index from, int value) const {
    return is_needed(program_, from, {from, steps_.end}, value);
  }

  void add(const plan::Step& step) {
    std::span<const int> inputs = step.inputs();
    int condition = 0;
    if (step.operation == Operation::where) {
      spill_operand(inputs[0], bool_);
      condition = place_of(inputs[0], bool_);
      inputs = inputs.subspan(1);
    }
    const Recipe recipe = recipe_for(step, lanes_).value_or(Recipe{Link::kNothing});
    int first = inputs.front();
    int second = inputs.back();
    const bool swaps = recipe.second && first != held_ && (second == held_ || is_scalar(first));
    if (swaps) std::swap(first, second);
    Link link{swaps ? *recipe.second : recipe.first};
    if (link.kind == Link::kMultiply && first == second) link.kind = Link::kSquare;
    if (link.kind < Link::kSquare) {
      if (second == held_ || !is_own(step.from)) spill_operand(second, step.from);
      link.operand = place_of(second, step.from);
      link.condition = condition;
      if (is_scalar(second)) link.kind += Link::kScalar;
    }
    if (first == held_ && is_needed_here(now_ + 1, held_)) keep_held();
    link.load = hold(first, step.from);
    // Storing rounds by itself.
    if (link.kind >= Link::kRoundTo && !is_needed_here(now_ + 1, step.result))
      link.kind = Link::kNothing;
    if (link.kind != Link::kNothing || link.load != Link::kNowhere) chain.links.push_back(link);
    if (recipe.then) chain.links.push_back({*recipe.then});
    made(step);
  }

  void made(const plan::Step& step) {
    held_ = step.result;
    held_type_ = step.to;
    spills_.erase(held_);
    const Index all = std::ssize(program_.steps);
    is_held_stored_ = now_ + 1 == all || is_needed(program_, now_ + 1, {steps_.end, all}, held_);
    if (!is_held_stored_) return;
    const int place = place_of(now_ + 1 == all ? program_.registers() : held_, step.to);
    chain.places[place].is_written = true;
    if (is_own(step.to)) return store(place);
    chain.links.push_back({Link::kNarrow + static_cast<int>(step.to), place});
  }

  // Makes the chain hold a value. Returns its place if the next link is to load it.
  int hold(int value, DType type) {
    if (value == held_) return Link::kNowhere;
    if (held_ >= 0 && is_needed_here(now_, held_)) keep_held();
    held_ = value;
    held_type_ = type;
    is_held_stored_ = true;
    const int place = place_of(value, type);
    if (spills_.contains(value) || (is_own(type) && !is_scalar(value))) return place;
    chain.links.push_back(
        {is_own(type) ? Link::kCopy + Link::kScalar : Link::kWiden + static_cast<int>(type),
         place});
    return Link::kNowhere;
  }

  // Makes sure that the value lies in memory as lanes.
  void spill_operand(int value, DType type) {
    if (spills_.contains(value)) return;
    hold(value, type);
    keep_held();
  }

  void keep_held() {
    if (spills_.contains(held_) || (is_held_stored_ && is_own(held_type_))) return;
    std::erase_if(spills_, [&](const auto& each) { return !is_needed_here(now_, each.first); });
    int spill = 0;
    while (std::ranges::any_of(spills_, [&](const auto& each) { return each.second == spill; }))
      ++spill;
    spills_[held_] = spill;
    chain.spills = std::max(chain.spills, spill + 1);
    store(place_of(held_, held_type_));
  }

  void store(int place) {
    if (chain.links.back().store != Link::kNowhere) chain.links.push_back({Link::kNothing});
    chain.links.back().store = place;
  }

  int place_of(int value, DType type) {
    Chain::Place place{value, {row_length_ * itemsize(type), itemsize(type)}};
    if (is_read(value)) place.spacing = spacings_[value];
    if (value == program_.registers()) place.spacing = spacings_.back();
    if (spills_.contains(value)) place = {-1 - spills_[value], {0, 0}};
    const auto found = std::ranges::find(chain.places, place.index, &Chain::Place::index);
    if (found != chain.places.end()) return static_cast<int>(found - chain.places.begin());
    chain.places.push_back(place);
    return static_cast<int>(chain.places.size()) - 1;
  }

  const plan::Program& program_;
  Range steps_;
  DType lanes_;
  std::span<const Spacing> spacings_;
  Index row_length_;
  Index now_ = 0;
  int held_ = Link::kNowhere;  // The register whose values the chain has.
  DType held_type_ = bool_;
  bool is_held_stored_ = false;  // Whether that register has them too.
  std::map<int, int> spills_;    // By register.
};

}  // namespace

// Each register may have a spill, and a vector for the end of a row.
Index chain_scratch_bytes(const plan::Program& program) {
  return (program.registers() + 1) * (Chain::kBlockBytes + kCacheLine);
}

std::vector<Run> runs_of(const plan::Program& program) {
  const auto& steps = program.steps;
  std::vector<Run> runs;
  for (Range run{0, 0}; run.begin < std::ssize(steps); run.begin = run.end) {
    const plan::Step& first = steps[run.end++];
    std::optional<DType> lanes = first_lanes(first);
    Views views(lanes.value_or(bool_));
    if (!views.add(first)) lanes.reset();
    // Work on bools from memory is not worth wider lanes.
    const auto belongs = [&](const plan::Step& step) {
      const auto made_input = [&](const plan::Step& earlier) {
        return std::ranges::count(step.inputs(), earlier.result) > 0;
      };
      return recipe_for(step, *lanes) && views.add(step) &&
             (step.from != bool_ || step.to != bool_ || lanes == uint8 ||
              std::any_of(&first, &step, made_input));
    };
    while (lanes && run.end < std::ssize(steps) && belongs(steps[run.end])) ++run.end;
    // A loop of its own packs narrow elements better.
    const bool converts =
        first.from != first.to || first.from == bool_ || first.operation == Operation::where;
    if (run.size() == 1 && converts) lanes.reset();
    runs.push_back({run, lanes});
  }
  return runs;
}

bool takes_scalar(const plan::Step& step, std::size_t input) {
  return step.operation != Operation::cast && step.from != bool_ &&
         (step.operation != Operation::where || input > 0);
}

Chain chain_for(const plan::Program& program, Range steps, DType lanes,
                std::span<const Spacing> spacings, Index row_length) {
  return ChainBuilder(program, steps, lanes, spacings, row_length).chain;
}

Chain folding(Chain chain, Operation combine, Index block_vectors) {
  chain.links.back().store = Link::kNowhere;
  const int kind = combine == Operation::add       ? Link::kFoldSum
                   : combine == Operation::maximum ? Link::kFoldMaximum
                                                   : Link::kFoldMinimum;
  chain.links.push_back({kind, chain.target});
  chain.places[chain.target].spacing.row /= block_vectors;
  return chain;
}

Chain accumulating(Chain chain, Operation combine) {
  chain.links.back().store = Link::kNowhere;
  const int kind = combine == Operation::add       ? Link::kAdd
                   : combine == Operation::maximum ? Link::kMaximum
                                                   : Link::kMinimum;
  chain.links.push_back({.kind = kind, .operand = chain.target, .store = chain.target});
  return chain;
}

}  // namespace plica::cpu
