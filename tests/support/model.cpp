#include "support/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <stdexcept>

namespace plica::testing {
namespace {

constexpr Index kSizes[] = {1, 2, 3, 4, 5, 8, 17, 32, 65};
constexpr DType kTypes[] = {int8, int16, int32, int64};
constexpr Index kMostEntries = 6;

Index wrapped(std::uint64_t value, DType dtype) {
  const int spare = 64 - 8 * itemsize(dtype);
  return static_cast<Index>(value << spare) >> spare;
}

struct Arithmetic {
  const char* name;
  Tensor (*on_tensors)(const Tensor& a, const Tensor& b);
  std::uint64_t (*on_numbers)(Index a, Index b);
};

using Bits = std::uint64_t;
using T = const Tensor&;
constexpr Arithmetic kArithmetic[] = {
    {"+", [](T a, T b) { return a + b; },
     [](Index a, Index b) -> Bits { return static_cast<Bits>(a) + b; }},
    {"*", [](T a, T b) { return a * b; },
     [](Index a, Index b) -> Bits { return static_cast<Bits>(a) * b; }},
    {"max", [](T a, T b) { return maximum(a, b); },
     [](Index a, Index b) -> Bits { return std::max(a, b); }},
    {"where", [](T a, T b) { return where(a < b, a ^ b, b - 1); },
     [](Index a, Index b) -> Bits { return a < b ? a ^ b : static_cast<Bits>(b) - 1; }}};

}  // namespace

std::vector<Index> Model::Entry::values() const {
  std::vector<Index> found = positions;
  for (Index& each : found) each = (*memory)[each];
  return found;
}

Model::Entry Model::result(const Tensor& tensor, std::vector<Index> values) {
  for (Index& value : values) value = wrapped(value, tensor.dtype());
  std::vector<Index> positions = Oracle::numbered({std::ssize(values)}).cells();
  return {tensor, std::make_shared<std::vector<Index>>(std::move(values)), std::move(positions)};
}

void Model::require(bool holds, const std::string& what) const {
  if (!holds) throw std::logic_error(what + ", after" + text_);
}

const Model::Entry& Model::any_entry() {
  const Index place = random_.between(0, std::ssize(entries_) - 1);
  text_ += fmt::format(" t{}", place);
  return entries_[place];
}

Model::Entry Model::fresh(const Shape& shape) {
  const DType dtype = random_.pick(kTypes);
  text_ += fmt::format(" new {} {}", name(dtype), to_string(shape));
  const std::vector<Index> values = Oracle::numbered(shape, random_.between(-100, 100)).cells();
  const Order order = random_.one_in(3) ? Order::F : Order::C;
  return result(asarray(values).reshape(shape).astype(dtype).copy(order), values);
}

Model::Entry Model::moved(const Entry& from, Moves moves) {
  const Chain chain(random_, Oracle::numbered(from.tensor.shape()), moves, 1,
                    std::max(most_elements_, from.tensor.size()));
  text_ += " " + chain.text;
  Entry next{chain.apply(from.tensor), from.memory, chain.oracle.cells()};
  const Operation& operation = chain.operations[0];
  const bool is_view = operation.on_layout && !operation.text.starts_with("pad");
  for (Index& cell : next.positions)
    cell = is_view ? from.positions[cell] : cell < 0 ? -cell : (*from.memory)[from.positions[cell]];
  return is_view ? next : result(next.tensor, next.positions);
}

// Of the same shape, and often from the same memory.
Model::Entry Model::operand_like(const Entry& other) {
  const Index size = other.tensor.size();
  Entry entry = random_.one_in(2) ? other : any_entry();
  for (Index count = random_.between(0, 2); count > 0; --count)
    entry = moved(entry, Moves::kTensor);
  if (entry.tensor.size() < size) return fresh(other.tensor.shape());
  const Index first = random_.between(0, entry.tensor.size() - size);
  text_ += fmt::format(" from element {}", first);
  const auto begin = entry.positions.begin() + first;
  return {entry.tensor.reshape({entry.tensor.size()})
              .shrink({{first, first + size}})
              .reshape(other.tensor.shape()),
          entry.memory,
          {begin, begin + size}};
}

Model::Entry Model::combined(const Entry& a) {
  const Arithmetic arithmetic = random_.pick(kArithmetic);
  text_ += fmt::format(" {}", arithmetic.name);
  const Entry b = operand_like(a);
  std::vector<Index> values = a.values();
  const std::vector<Index> others = b.values();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool is_narrow = arithmetic.name == std::string_view("where") && values[i] >= others[i];
    values[i] =
        wrapped(arithmetic.on_numbers(values[i], others[i]), is_narrow ? b.tensor.dtype() : int64);
  }
  return result(arithmetic.on_tensors(a.tensor, b.tensor), values);
}

// A sum, a running sum, or the distance from the greatest.
Model::Entry Model::reduced(const Entry& from) {
  const Tensor& x = from.tensor;
  if (x.ndim() == 0 || x.size() == 0) return from;
  const Index axis = random_.between(0, x.ndim() - 1);
  const Index sort = random_.between(0, 2);
  text_ += fmt::format(" reduction {} of axis {}", sort, axis);
  const Index length = x.dim(axis);
  Index step = 1;
  for (Index i = axis + 1; i < x.ndim(); ++i) step *= x.dim(i);
  const std::vector<Index> values = from.values();
  std::vector<Index> running = values;
  for (Index i = 0; i < x.size(); ++i) {
    if (i / step % length == 0) continue;
    running[i] = sort == 2 ? std::max(running[i], running[i - step])
                           : wrapped(static_cast<Bits>(running[i]) + running[i - step], int64);
  }
  if (sort == 0) return result(cumulative_sum(x, axis), running);
  std::vector<Index> results;
  for (Index i = 0; i < x.size(); ++i) {
    const Index last = i + (length - 1 - i / step % length) * step;
    if (sort == 2) results.push_back(wrapped(static_cast<Bits>(running[last]) - values[i], int64));
    if (sort == 1 && i == last) results.push_back(running[i]);
  }
  return result(sort == 1 ? sum(x, axis, true) : max(x, axis, true) - x, results);
}

void Model::write(const Entry& to) {
  text_ += " is assigned";
  const Entry from = random_.one_in(3) ? combined(to) : operand_like(to);
  const std::vector<Index> values = from.values();
  try {
    to.tensor.assign(from.tensor);
  } catch (const ValueError& error) {
    return require(!to.tensor.is_writable(), error.what());
  }
  require(std::set(to.positions.begin(), to.positions.end()).size() == values.size(),
          "a write to repeated positions was allowed");
  for (std::size_t i = 0; i < values.size(); ++i)
    (*to.memory)[to.positions[i]] = wrapped(values[i], to.tensor.dtype());
}

void Model::read(const Entry& entry) {
  const Index how = random_.between(0, 2);
  text_ += fmt::format(" is read in way {}", how);
  const Tensor tensor = how == 0   ? entry.tensor.contiguous()
                        : how == 1 ? entry.tensor.copy(Order::F)
                                   : entry.tensor;
  if (how == 2) tensor.share(true);
  require(tensor.to_vector<Index>() == entry.values(), "that gave other values");
}

void Model::step() {
  text_ += "\n";
  const Index choice = entries_.empty() ? 0 : random_.between(0, 11);
  if (choice >= 9) return choice == 9 ? read(any_entry()) : write(any_entry());
  const auto cast = [&](const Entry& from) {
    return result(from.tensor.astype(random_.pick(kTypes)), from.values());
  };
  Entry next = choice == 0   ? fresh(random_.shape(4, kSizes, most_elements_))
               : choice == 1 ? cast(any_entry())
               : choice == 2 ? reduced(any_entry())
               : choice <= 4 ? combined(any_entry())
                             : moved(any_entry(), Moves::kTensor);
  if (next.tensor.ndim() > 12) return;
  const Index place = std::min(random_.between(0, kMostEntries - 1), std::ssize(entries_));
  text_ += fmt::format(" becomes t{}, of {}", place, name(next.tensor.dtype()));
  if (place == std::ssize(entries_)) return entries_.push_back(std::move(next));
  entries_[place] = std::move(next);
}

void Model::check() const {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    require(entries_[i].tensor.to_vector<Index>() == entries_[i].values(),
            fmt::format("t{} differs", i));
  }
}

}  // namespace plica::testing
