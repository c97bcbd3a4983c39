#include "backend/gpu/codegen/routine_text.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "backend/gpu/codegen/words.h"
#include "backend/gpu/tuning.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::gpu {
namespace {

__extension__ using Wide = unsigned __int128;

}  // namespace

std::string Stream::at(const std::string& offset, Index bytes) const {
  if (!constant) {
    return fmt::format("*({} {}*)({} + ({}))", local ? "LOCAL" : "GLOBAL", bits_type(bytes), name,
                       offset);
  }
  if (bytes == plan::kConstantBytes) return fmt::format("from_halves({0}_low, {0}_high)", name);
  return fmt::format("({0})constant_at({1}_low, {1}_high, {1}_origin + {2})", bits_type(bytes),
                     name, offset);
}

// Padding a launch to whole groups and tiles takes numbers somewhat beyond the largest.
RoutineText::RoutineText(const Setting& setting, Index largest) : setting_(setting) {
  routine_.index_bytes = largest < tuning().wide_from / 2 ? 4 : 8;
}

Stream RoutineText::declare(Routine::Memory memory) {
  const Routine::Memory& added = routine_.memory.emplace_back(std::move(memory));
  return {added.name, added.use == Routine::Memory::Use::kConstant, setting_.is_local(added.slot)};
}

Stream RoutineText::input(std::string name, const plan::Read& read, Index origin) {
  using enum Routine::Memory::Use;
  return declare({std::move(name), read.constant ? kConstant : kRead, read.slot, origin});
}

Stream RoutineText::output(int slot, Index origin) {
  return declare({"out", Routine::Memory::Use::kWritten, slot, origin});
}

std::string RoutineText::number(const std::string& name, Index value) {
  if (std::ranges::count(routine_.numbers, name, &Routine::Number::name) == 0) {
    routine_.numbers.push_back({name, value});
  }
  return name;
}

std::string RoutineText::local(Index bytes) {
  const Index first = routine_.local_bytes;
  routine_.local_bytes += round_up(bytes, kWidestWord);
  return fmt::format("local_bytes + {}", first);
}

// Granlund and Montgomery's method, for dividends that leave the top bit free.
void RoutineText::divide(const std::string& dividend, Index divisor, const std::string& remainder) {
  const auto shift = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(divisor - 1)));
  const Wide magic = (((Wide{1} << shift) - divisor) << (8 * routine_.index_bytes)) / divisor + 1;
  number(remainder + "_size", divisor);
  number(remainder + "_magic", static_cast<Index>(magic));
  number(remainder + "_shift", shift);
  line("index {} = {};", remainder, dividend);
  line("{0} = (high_u{1}({0}, (count){2}_magic) + {0}) >> {2}_shift;", dividend,
       8 * routine_.index_bytes, remainder);
  line("{0} -= {1} * {0}_size;", remainder, dividend);
}

void RoutineText::unflatten(const std::string& flat, const Shape& sizes,
                            const std::string& prefix) {
  for (std::size_t i = sizes.size(); i-- > 1;) divide(flat, sizes[i], prefix + std::to_string(i));
  if (!sizes.empty()) line("const index {}0 = {};", prefix, flat);
}

Index RoutineText::one_item_each(const Shape& sizes) {
  line("count flat = group * {} + ITEM;", setting_.group_size());
  line("if (flat >= (count){}) return;", number("items", product(sizes)));
  unflatten("flat", sizes, "x");
  return ceil_div(product(sizes), setting_.group_size());
}

void RoutineText::define(const std::string& function) {
  if (std::ranges::count(routine_.functions, function) == 0) routine_.functions.push_back(function);
}

std::string RoutineText::offset(const std::string& prefix, std::span<const Index> strides,
                                const std::string& name) {
  std::string sum;
  for (std::size_t i = 0; i < strides.size(); ++i) {
    sum += fmt::format("{}{}{} * {}", i == 0 ? "" : " + ", prefix, i,
                       number(fmt::format("{}_{}{}", name, prefix, i), strides[i]));
  }
  return sum.empty() ? "0" : sum;
}

std::string RoutineText::variable(const std::string& type, const std::string& value) {
  std::string name = fmt::format("v{}", variables_++);
  line("const {} {} = {};", type, name, value);
  return name;
}

void RoutineText::end_phase() { routine_.phases.push_back(std::exchange(text_, {})); }

Routine RoutineText::finish(Index groups, std::string summary) {
  end_phase();
  routine_.groups = groups;
  routine_.summary = std::move(summary);
  return std::move(routine_);
}

Index span_of(const Box& box, const AffineMap& map) {
  Index span = 0;
  for (std::size_t i = 0; i < box.sizes.size(); ++i)
    span += (box.sizes[i] - 1) * std::abs(map.strides[i]);
  return span;
}

Index largest_number(const Box& box) {
  Index largest = box.volume();
  for (const AffineMap& map : box.maps) largest = std::max(largest, span_of(box, map));
  return largest;
}

}  // namespace plica::gpu
