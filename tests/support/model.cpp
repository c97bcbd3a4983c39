#include "support/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "base/kinds.h"

namespace plica::testing {
namespace {

using enum Arithmetic;

constexpr Index kSizes[] = {1, 2, 3, 4, 5, 8, 17, 32, 65, 130};
constexpr Index kMostEntries = 8;
constexpr Index kLeastMemoryToSave = 64 << 10;

struct Spelling {
  const char* name;
  detail::Binary function;
};
constexpr Spelling kSpellings[] = {{"+", add},       {"-", subtract},  {"*", multiply},
                                   {"max", maximum}, {"min", minimum}, {"/", divide}};
const Spelling& spelling(Arithmetic operation) { return kSpellings[static_cast<int>(operation)]; }

bool is_complex(DType dtype) { return kind(dtype) == Kind::Complex; }
bool is_float8(DType dtype) { return kind(dtype) == Kind::Float && itemsize(dtype) == 1; }

Modelled result(Tensor tensor, Eager values) {
  return {std::move(tensor), std::make_shared<Eager>(std::move(values))};
}

std::vector<Index> positions_of(const Modelled& entry) {
  if (entry.positions) return *entry.positions;
  std::vector<Index> all(entry.memory->size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// `cells` are row-major indices into `from`.
Modelled view(Tensor tensor, const Modelled& from, std::vector<Index> cells) {
  if (from.positions) {
    for (Index& cell : cells) cell = (*from.positions)[cell];
  }
  return {std::move(tensor), from.memory, std::move(cells)};
}

Index step_of(const Shape& shape, Index axis) {
  return std::accumulate(shape.begin() + axis + 1, shape.end(), Index{1}, std::multiplies());
}

// The cells of a tensor that has `length` indices along `axis`, and at `i` shows `source(i)`. A
// negative one is a cell itself.
template <class Source>
std::vector<Index> along(const Shape& shape, Index axis, Index length, const Source& source) {
  const Index step = step_of(shape, axis);
  const Index lines =
      std::accumulate(shape.begin(), shape.begin() + axis, Index{1}, std::multiplies());
  std::vector<Index> cells;
  cells.reserve(lines * length * step);
  for (Index line = 0; line < lines; ++line) {
    for (Index i = 0; i < length; ++i) {
      const Index at = source(i);
      for (Index k = 0; k < step; ++k)
        cells.push_back(at < 0 ? at : (line * shape[axis] + at) * step + k);
    }
  }
  return cells;
}

Modelled sliced(const Modelled& from, Index axis, Index begin, Index length) {
  Ranges bounds;
  for (const Index size : from.tensor.shape()) bounds.push_back({0, size});
  bounds[axis] = {begin, begin + length};
  return view(from.tensor.shrink(bounds), from,
              along(from.tensor.shape(), axis, length, [&](Index i) { return begin + i; }));
}

Modelled padded(const Modelled& from, Index axis, Index width, PadMode mode) {
  const Index size = from.tensor.dim(axis);
  Paddings pairs(from.tensor.ndim(), Padding{});
  pairs[axis] = {width, width};
  const auto source = [&](Index i) {
    const Index nearest = std::clamp<Index>(i - width, 0, size - 1);
    return mode == PadMode::Edge || nearest == i - width ? nearest : kPadding;
  };
  return result(from.tensor.pad(pairs, mode, mode == PadMode::Edge ? 0 : -kPadding),
                from.values().gather(along(from.tensor.shape(), axis, size + 2 * width, source)));
}

Modelled rolled(const Modelled& from, Index axis, Index shift) {
  const Index size = from.tensor.dim(axis);
  const auto source = [&](Index i) { return ((i - shift) % size + size) % size; };
  return result(from.tensor.roll({shift}, {axis}),
                from.values().gather(along(from.tensor.shape(), axis, size, source)));
}

Modelled cast(const Modelled& from, DType dtype) {
  return result(from.tensor.astype(dtype), from.values().astype(dtype));
}

Modelled in_type(Modelled from, DType dtype) {
  return from.tensor.dtype() == dtype ? std::move(from) : cast(from, dtype);
}

Modelled computable(Modelled from) {
  return is_float8(from.tensor.dtype()) ? cast(from, float16) : std::move(from);
}

// The tensors are moved, as temporaries are, so that the scheduler sees their handles go.
Modelled applied(Arithmetic operation, Modelled a, Modelled b) {
  const DType type = result_type(a.tensor.dtype(), b.tensor.dtype());
  Eager values = combine(operation, a.values().astype(type), b.values().astype(type));
  const auto function =
      type == bool_ && operation == kSubtract ? not_equal : spelling(operation).function;
  return result(function(std::move(a.tensor), std::move(b.tensor)), std::move(values));
}

Modelled applied(Arithmetic operation, Modelled a, const Scalar& number) {
  const DType type = result_type(a.tensor.dtype(), number);
  Eager values =
      combine(operation, a.values().astype(type), Eager::full(number.to(type), a.tensor.size()));
  return result(spelling(operation).function(std::move(a.tensor), number), std::move(values));
}

// Terms whose sum is exact in any order.
Modelled summable(Modelled from) {
  const DType type = from.tensor.dtype();
  if (is_whole(type)) return from;
  return cast(cast(from, int8), is_small_float(type) ? float32 : type);
}

}  // namespace

// The fields that each pass of a loop makes from their neighbours.
struct Model::Loop {
  std::vector<Modelled> fields;
  Index pass = 0;
  // If there are any, it computes only the interior along these axes, from shifted slices.
  Axes sliced_axes = {};
  std::vector<Modelled> history = {};
};

Model::Model(Random& random, Options options) : random_(&random), options_(std::move(options)) {}

void Model::require(bool holds, const std::string& what) const {
  if (!holds) throw std::logic_error(what + ", after" + text_);
}

void Model::compare(const Tensor& tensor, const Eager& expected, const std::string& what) const {
  const Eager found = Eager::of(tensor);
  const std::optional<Index> place = first_difference(found, expected);
  if (!place) return;
  require(found.size() == expected.size() && found.size() > 0, what + " has another size or type");
  require(false, fmt::format("element {} of {} is {} {}, not {} {}", *place, what,
                             name(found.dtype), to_string(found.at(*place)), name(expected.dtype),
                             to_string(expected.at(*place))));
}

const Modelled& Model::any_entry() {
  const Index place = random_->between(0, std::ssize(entries_) - 1);
  text_ += fmt::format(" t{}", place);
  return entries_[place];
}

DType Model::any_type() {
  const DType dtype = random_->one_in(4) ? float32 : random_->pick(kDTypes);
  return options_.device.supports(dtype) ? dtype : int32;
}

std::string Model::new_path() { return options_.folder / fmt::format("{}.npy", files_++); }

Modelled Model::fresh(const Shape& shape, DType dtype) {
  text_ += fmt::format(" new {} {}", name(dtype), to_string(shape));
  Eager numbers(complex128, Oracle::numbered(shape).size());
  const Index first = random_->between(0, 250);
  const double scale = is_whole(dtype) ? 1 : 0.3;
  for (Index i = 0; i < 2 * numbers.size(); ++i) {
    const double part = static_cast<double>((first + i * 37 + i * i / 61) % 251 - 125) * scale;
    std::memcpy(&numbers.bytes[i * sizeof(part)], &part, sizeof(part));
  }
  Eager values = dtype == bool_    ? numbers.astype(uint8).astype(dtype)
                 : is_whole(dtype) ? numbers.astype(int64).astype(dtype)
                                   : numbers.astype(dtype);
  const Order order = random_->one_in(3) ? Order::F : Order::C;
  const Tensor borrowed = from_memory(values.bytes.data(), dtype, shape);
  if (options_.folder.empty() || !random_->one_in(4))
    return result(borrowed.to(options_.device).copy(order), values);
  text_ += " in a file";
  const std::string path = new_path();
  save(path, borrowed, {.order = order});
  return result(open(path, {.dtype = dtype}), values);
}

Modelled Model::moved(const Modelled& from) {
  const Chain chain(*random_, Oracle::numbered(from.tensor.shape()), Moves::kTensor, 1,
                    std::max(options_.most_elements, from.tensor.size()));
  text_ += " " + chain.text;
  const Operation& operation = chain.operations[0];
  if (operation.on_layout && !operation.text.starts_with("pad"))
    return view(chain.apply(from.tensor), from, chain.oracle.cells());
  return result(chain.apply(from.tensor), from.values().gather(chain.oracle.cells()));
}

// Of the same shape, and often from the same memory.
Modelled Model::operand_like(const Modelled& other) {
  const Shape shape = other.tensor.shape();
  const Index size = other.tensor.size();
  Modelled entry = random_->one_in(2) ? other : any_entry();
  for (Index count = random_->between(0, 2); count > 0; --count) entry = moved(entry);
  if (entry.tensor.size() < size) return fresh(shape, any_type());
  const Index first = random_->between(0, entry.tensor.size() - size);
  text_ += fmt::format(" from element {}", first);
  entry.tensor = entry.tensor.reshape({entry.tensor.size()});
  entry = sliced(entry, 0, first, size);
  entry.tensor = entry.tensor.reshape(shape);
  return entry;
}

Modelled Model::combined(Modelled a, Modelled b) {
  a = computable(std::move(a));
  b = computable(std::move(b));
  const DType type = result_type(a.tensor.dtype(), b.tensor.dtype());
  const Index choice = random_->between(0, is_complex(type) ? 3 : 7);
  if (choice == 7) {
    text_ += " where";
    b = in_type(std::move(b), a.tensor.dtype());
    Modelled sum = applied(kAdd, a, b);
    Eager values = choose(a.values(), b.values(), sum.values(), b.values());
    Tensor is_less = std::move(a.tensor) < b.tensor;
    return result(where(std::move(is_less), std::move(sum.tensor), std::move(b.tensor)),
                  std::move(values));
  }
  constexpr Arithmetic kChoices[] = {kAdd,      kAdd,     kSubtract, kSubtract,
                                     kMultiply, kMaximum, kMinimum};
  const Arithmetic operation = kChoices[choice];
  text_ += fmt::format(" {}", spelling(operation).name);
  // Long programs would otherwise end in infinities, or in zeros.
  if (operation == kMultiply && !is_whole(b.tensor.dtype()))
    b = applied(kMinimum, applied(kMaximum, std::move(b), -1), 1);
  if (operation == kMultiply && is_integer(type)) b = applied(kAdd, std::move(b), 1);
  return applied(operation, std::move(a), std::move(b));
}

// The number is from 1 to 100.
Modelled Model::with_number(Modelled a, Index number) {
  a = computable(std::move(a));
  const DType type = a.tensor.dtype();
  const bool is_real = kind(type) == Kind::Float;
  const Arithmetic operation = random_->one_in(2)              ? kAdd
                               : is_real && random_->one_in(2) ? kDivide
                                                               : kMultiply;
  text_ += fmt::format(" {} a number", spelling(operation).name);
  const double fraction = static_cast<double>(number) / 128;
  return applied(operation, std::move(a),
                 is_whole(type)         ? Scalar(number | 1)
                 : is_complex(type)     ? Scalar(0.5)
                 : operation == kDivide ? Scalar(1 + fraction)
                                        : Scalar(1 - fraction / 2));
}

// A running sum, or a sum or an extreme along one axis or all, with the axes kept.
Modelled Model::reduced(Modelled from) {
  if (from.tensor.ndim() == 0 || from.tensor.size() == 0) return from;
  from = computable(std::move(from));
  const Index axis = random_->between(0, from.tensor.ndim() - 1);
  const Index sort = random_->between(0, is_complex(from.tensor.dtype()) ? 2 : 4);
  const bool is_of_all = sort > 0 && random_->one_in(3);
  const Arithmetic operation = sort <= 2 ? kAdd : sort == 3 ? kMaximum : kMinimum;
  text_ += fmt::format(" {} by {} of {}", sort == 0 ? "scan" : "reduction",
                       spelling(operation).name, is_of_all ? "all" : fmt::format("axis {}", axis));
  if (operation == kAdd) from = summable(std::move(from));
  const Shape shape = is_of_all ? Shape{from.tensor.size()} : from.tensor.shape();
  const Index line = is_of_all ? 0 : axis;
  const AxesOrAll axes = is_of_all ? AxesOrAll() : AxesOrAll(axis);
  const DType own = from.tensor.dtype();
  const DType type = operation != kAdd || !is_whole(own) ? own
                     : kind(own) == Kind::Unsigned       ? uint64
                                                         : int64;
  Eager running = from.values().astype(type).running(operation, shape[line], step_of(shape, line));
  if (sort == 0) return result(cumulative_sum(from.tensor, axis), std::move(running));
  Tensor& x = from.tensor;
  return result(operation == kAdd       ? sum(std::move(x), axes, true)
                : operation == kMaximum ? max(std::move(x), axes, true)
                                        : min(std::move(x), axes, true),
                running.gather(along(shape, line, 1, [&](Index) { return shape[line] - 1; })));
}

// A reduction, broadcast to the shape that it came from.
Modelled Model::spread(Modelled from) {
  const Shape shape = from.tensor.shape();
  const DType type = from.tensor.dtype();
  Modelled part = reduced(std::move(from));
  if (!is_whole(type)) part = applied(kMultiply, computable(std::move(part)), 1.0 / 256);
  part = in_type(std::move(part), type);
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    Shape wider = part.tensor.shape();
    if (std::exchange(wider[axis], shape[axis]) == shape[axis]) continue;
    part = view(part.tensor.expand(wider), part,
                along(part.tensor.shape(), axis, shape[axis], [](Index) { return 0; }));
  }
  return part;
}

// As many indices as the axis has, or, outside loops, a few.
Modelled Model::taken(Modelled from) {
  const Tensor& x = from.tensor;
  if (x.ndim() == 0 || x.size() == 0) return from;
  const Index axis = random_->between(0, x.ndim() - 1);
  const Index size = x.dim(axis);
  const Index stride = random_->between(1, 9);
  const Index count = is_looping_ ? size : random_->between(1, std::max<Index>(size / 2, 2));
  text_ += fmt::format(" take {} by {} along {}", count, stride, axis);
  std::vector<Index> indices(count);
  for (Index i = 0; i < count; ++i) indices[i] = (i * stride + 1) % (2 * size) - size;
  const auto source = [&](Index i) { return (indices[i] + size) % size; };
  return result(take(x, asarray(indices).to(options_.device), axis),
                from.values().gather(along(x.shape(), axis, count, source)));
}

// Under another type, sometimes by way of the bytes of an integer.
Modelled Model::recast(Modelled from) {
  const DType type = from.tensor.dtype();
  if (is_integer(type) && random_->one_in(2)) {
    text_ += " as bytes";
    Eager bytes = from.values();
    bytes.dtype = uint8;
    const bool fits = bytes.size() <= options_.most_elements;
    Tensor parts = from.tensor.bitcast(uint8);
    if (fits) return cast(result(std::move(parts), std::move(bytes)), any_type());
    bytes = applied(kAdd, result(parts, std::move(bytes)), 1).values();
    bytes.dtype = type;
    from = result((parts + 1).bitcast(type), std::move(bytes));
  }
  return cast(from, any_type());
}

Modelled Model::made() {
  const Index choice = entries_.empty() ? 0 : random_->between(0, 13);
  if (choice == 0) {
    const Shape shape = random_->shape(4, kSizes, options_.most_elements);
    return fresh(shape, any_type());
  }
  Modelled from = any_entry();
  if (choice == 1) return recast(std::move(from));
  if (choice == 2) return reduced(std::move(from));
  if (choice == 3) return taken(std::move(from));
  if (choice == 4) return with_number(std::move(from), random_->between(1, 100));
  if (choice > 8) return moved(from);
  Modelled other = choice == 5 ? spread(from) : operand_like(from);
  return combined(std::move(from), std::move(other));
}

Modelled Model::neighbour(const Loop& loop) {
  const Index which = random_->between(0, std::ssize(loop.fields) - 1);
  Modelled field = loop.fields[which];
  const Index axis = random_->between(0, field.tensor.ndim() - 1);
  const Index size = field.tensor.dim(axis);
  const Index shift = random_->between(-2, 2);
  const Index sort = random_->between(0, loop.sliced_axes.empty() ? 11 : 40);
  text_ += fmt::format(" f{}", which);
  if (sort <= 3) {
    text_ += fmt::format(" rolled {} along {}", shift, axis);
    field = rolled(field, axis, shift);
  } else if (sort <= 5) {
    text_ += fmt::format(" padded and shifted {} along {}", shift, axis);
    const PadMode mode = sort == 4 ? PadMode::Edge : PadMode::Constant;
    field = sliced(padded(field, axis, 2, mode), axis, 2 + shift, size);
  } else if (sort == 6) {
    field = random_->one_in(3) ? taken(std::move(field)) : spread(std::move(field));
  } else if (sort == 7 && shift > 0) {
    text_ += fmt::format(" flipped along {}", axis);
    field = view(field.tensor.flip({axis}), field,
                 along(field.tensor.shape(), axis, size, [&](Index i) { return size - 1 - i; }));
  }
  for (const Index each : loop.sliced_axes) {
    const Index begin = random_->between(0, 2);
    text_ += fmt::format(" from {}", begin);
    field = sliced(field, each, begin, field.tensor.dim(each) - 2);
  }
  return field;
}

Modelled Model::expression(const Loop& loop, int depth) {
  if (depth == 0 || random_->one_in(6)) return neighbour(loop);
  text_ += " (";
  Modelled value = expression(loop, depth - 1);
  if (random_->one_in(4)) {
    value = with_number(std::move(value), loop.pass * 7 % 100 + 1);
  } else {
    Modelled other = expression(loop, depth - 1);
    value = combined(std::move(value), std::move(other));
  }
  text_ += " )";
  return value;
}

// The first field has new values after each pass. Of the others, some stay as they are.
void Model::iterate(Loop& loop) {
  for (std::size_t i = 0; i < loop.fields.size(); ++i) {
    if (i > 0 && random_->one_in(3)) continue;
    text_ += fmt::format("\n  f{} gets", i);
    Modelled& field = loop.fields[i];
    const DType type = field.tensor.dtype();
    Modelled next = expression(loop, static_cast<int>(random_->between(1, 3)));
    if (!is_whole(type)) next = applied(kMultiply, computable(std::move(next)), 0.5);
    if (random_->one_in(3)) {
      Modelled interior = field;
      for (const Index axis : loop.sliced_axes)
        interior = sliced(interior, axis, 1, field.tensor.dim(axis) - 2);
      write(interior, std::move(next));
      continue;
    }
    next = cast(next, type);
    const PadMode mode = random_->one_in(2) ? PadMode::Edge : PadMode::Constant;
    for (const Index axis : loop.sliced_axes) next = padded(next, axis, 1, mode);
    field = std::move(next);
  }
  const Index besides = random_->between(0, 11);
  const Index period = random_->one_in(2) ? 1 : 5;
  if (besides > 3) return;
  text_ += fmt::format("\n  and in way {}, every {} passes, looks at f0", besides, period);
  Modelled seen = besides <= 1 ? reduced(loop.fields[0]) : loop.fields[0];
  if (loop.pass % period != 0) return;
  if (besides % 2 == 0) return loop.history.push_back(std::move(seen));
  const Index place = loop.pass * 13 % seen.tensor.size();
  compare(seen.tensor.reshape({-1})[place], seen.values().gather({&place, 1}),
          fmt::format("what pass {} reads", loop.pass));
}

// Each pass makes the same choices, and so the same nodes, with other numbers.
void Model::loop() {
  Loop loop{{any_entry()}};
  Shape shape = loop.fields[0].tensor.shape();
  if (shape.empty() || loop.fields[0].tensor.size() == 0 || random_->one_in(2)) {
    const Index columns = random_->pick(kSizes);
    shape = {std::max<Index>(options_.most_elements / columns - random_->between(0, 3), 1),
             columns};
    loop.fields[0] = fresh(shape, any_type());
  }
  for (Index more = random_->between(0, 2); more > 0; --more) {
    Modelled other = operand_like(loop.fields[0]);
    const DType type = random_->one_in(4) ? other.tensor.dtype() : loop.fields[0].tensor.dtype();
    loop.fields.push_back(in_type(std::move(other), type));
  }
  for (Index axis = 0, slices = random_->one_in(2) ? 2 : 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] >= 3 && slices-- > 0) loop.sliced_axes.push_back(axis);
  }
  const Index passes = random_->between(1, options_.longest_loop);
  const Index seed = random_->between(0, 1 << 16);
  text_ += fmt::format(" start a loop of {} passes:", passes);
  const std::string before = text_;
  Random* const outer = random_;
  for (is_looping_ = true; loop.pass < passes; ++loop.pass) {
    Random same(seed);
    random_ = &same;
    text_ = before;
    iterate(loop);
  }
  is_looping_ = false;
  random_ = outer;
  text_ += "\n  Each field";
  for (Modelled& field : loop.fields) keep(std::move(field));
  if (random_->one_in(2)) std::ranges::reverse(loop.history);
  for (const Modelled& each : loop.history) compare(each.tensor, each.values(), "an earlier pass");
}

void Model::write(const Modelled& to, Modelled from) {
  const DType type = to.tensor.dtype();
  const bool adds = random_->one_in(3) && !is_float8(type);
  text_ += adds ? " added in place" : " assigned";
  if (adds || is_complex(from.tensor.dtype())) from = in_type(std::move(from), type);
  const Eager values =
      adds ? combine(kAdd, to.values(), from.values()) : from.values().astype(type);
  try {
    adds ? static_cast<void>(to.tensor += from.tensor) : to.tensor.assign(from.tensor);
  } catch (const ValueError& error) {
    return require(!to.tensor.is_writable(), error.what());
  }
  const std::vector<Index> positions = positions_of(to);
  std::vector<bool> is_written(to.memory->size());
  for (const Index position : positions) {
    if (is_written[position]) require(false, "a write to repeated positions was allowed");
    is_written[position] = true;
  }
  to.memory->scatter(positions, values);
}

void Model::read(const Modelled& entry) {
  const Index how = random_->between(0, options_.folder.empty() ? 3 : 4);
  text_ += fmt::format(" is read in way {}", how);
  Tensor tensor = how == 0   ? entry.tensor.contiguous()
                  : how == 1 ? entry.tensor.copy(Order::F)
                             : entry.tensor;
  if (how == 2) tensor.share(true);
  if (how == 4) {
    const std::string path = new_path();
    save(path, tensor, {.memory = kLeastMemoryToSave});
    tensor = load(path, {.dtype = tensor.dtype()});
  }
  compare(tensor, entry.values(), "that");
}

void Model::evaluate_some() {
  std::vector<Tensor> tensors;
  for (Index count = random_->between(1, 4); count > 0; --count)
    tensors.push_back(any_entry().tensor);
  text_ += " are evaluated";
  evaluate(tensors);
}

// A release takes the views of the same memory with it.
void Model::drop() {
  const Modelled& entry = any_entry();
  if (!random_->one_in(3)) {
    text_ += " is dropped";
    entries_.erase(entries_.begin() + (&entry - entries_.data()));
    return;
  }
  text_ += " is released";
  entry.tensor.release();
  std::erase_if(entries_,
                [memory = entry.memory](const Modelled& each) { return each.memory == memory; });
}

void Model::keep(Modelled next) {
  if (next.tensor.ndim() > 12) return;
  const Index place = std::min(random_->between(0, kMostEntries - 1), std::ssize(entries_));
  text_ += fmt::format(" becomes t{}, of {}", place, name(next.tensor.dtype()));
  if (place == std::ssize(entries_)) return entries_.push_back(std::move(next));
  entries_[place] = std::move(next);
}

void Model::step() {
  text_ += "\n";
  const Index choice = entries_.empty() ? 99 : random_->between(0, 39);
  if (choice == 0) return evaluate_some();
  if (choice == 1) return drop();
  if (choice <= 3) return loop();
  if (choice <= 5) return read(any_entry());
  if (choice > 10) return keep(made());
  const Modelled& to = any_entry();
  text_ += " has";
  Modelled from = operand_like(to);
  write(to, choice > 8 ? combined(to, std::move(from)) : std::move(from));
}

void Model::check() const {
  for (std::size_t i = 0; i < entries_.size(); ++i)
    compare(entries_[i].tensor, entries_[i].values(), fmt::format("t{}", i));
}

}  // namespace plica::testing
