// Builders whose values follow a formula.
#include <plica/builders.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "backend/cpu/kernels.h"
#include "base/checked.h"
#include "base/fail.h"
#include "ops/promotion.h"
#include "ops/scalars.h"
#include "runtime/interrupts.h"
#include "runtime/threads.h"
#include "schedule/evaluate.h"

namespace plica {
namespace {

// Values are made in a wide type, this many at a time, and converted from the cache.
constexpr Index kBatch = 1024;
constexpr Index kTask = 16 * kBatch;
constexpr Index kTasksBetweenPauses = 1024;

// With a copy of the formula, the compiler knows that these writes do not change it.
template <class Formula>
void write_values(Formula formula, Range indices, std::byte* to) {
  for (Index i = indices.begin; i < indices.end; ++i) {
    const auto value = formula(i);
    std::memcpy(to + (i - indices.begin) * sizeof(value), &value, sizeof(value));
  }
}

// `formula` is monotonic, so if its ends fit `dtype`, everything does.
template <class Formula>
Tensor tabulate(const char* operation, Index count, DType dtype, Device device, Formula formula) {
  if (count > 0) {
    for (const Index end : {Index{0}, count - 1}) converted(operation, formula(end), dtype);
  }
  using Wide = decltype(formula(0));
  Operand result = allocate(operation, Backend::of({}), {count}, dtype);
  const auto fill = [count, dtype, formula, first = result.source->memory.host()](Index task) {
    std::array<std::byte, kBatch * sizeof(Wide)> batch;
    const bool converts = dtype != dtype_of<Wide>;
    for (Index begin = task * kTask; begin < std::min((task + 1) * kTask, count); begin += kBatch) {
      const Index length = std::min(kBatch, count - begin);
      std::byte* const to = first + begin * itemsize(dtype);
      write_values(formula, {begin, begin + length}, converts ? batch.data() : to);
      if (converts) cpu::convert_elements(dtype_of<Wide>, batch.data(), dtype, to, length);
    }
  };
  const Index tasks = ceil_div(count, kTask);
  for (Index done = 0; done < tasks; done += kTasksBetweenPauses) {
    const Index some = std::min(kTasksBetweenPauses, tasks - done);
    pause_before(static_cast<double>(std::min(some * kTask, count)) * sizeof(Wide));
    parallel_for(
        some, [&](Index task) { fill(done + task); }, some > 4 ? Length::kLong : Length::kBrief);
  }
  Tensor values = Internals::tensor(std::move(result));
  if (device == Device()) return values;
  return values.to(device);
}

[[noreturn]] void fail_count(const Scalar& start, const Scalar& stop, const Scalar& step) {
  fail<OverflowError>("arange: the count from {} to {} by {} is no 64-bit number", to_string(start),
                      to_string(stop), to_string(step));
}

Tensor whole_range(Index start, Index stop, Index step, DType dtype, Device device) {
  // Unsigned arithmetic wraps, and so spans distances that an Index cannot.
  const auto from = static_cast<std::uint64_t>(start);
  const auto to = static_cast<std::uint64_t>(stop);
  const auto pace = static_cast<std::uint64_t>(step);
  std::uint64_t count = 0;
  if (step > 0 && start < stop) count = (to - from - 1) / pace + 1;
  if (step < 0 && start > stop) count = (from - to - 1) / -pace + 1;
  if (count > std::numeric_limits<Index>::max()) fail_count(start, stop, step);
  return tabulate("arange", static_cast<Index>(count), dtype, device,
                  [=](Index i) { return static_cast<Index>(from + i * pace); });
}

}  // namespace

Tensor arange(Scalar start, Scalar stop, Scalar step, std::optional<DType> dtype, Device device) {
  if (!step.as<bool>()) fail("arange: the step is 0; use another");
  if (is_whole(start.dtype()) && is_whole(stop.dtype()) && is_whole(step.dtype())) {
    const auto whole = [](const Scalar& value) {
      return converted("arange", value, int64).as<Index>();
    };
    return whole_range(whole(start), whole(stop), whole(step), dtype.value_or(int64), device);
  }
  const auto first = start.as<double>();
  const double count = std::ceil((stop.as<double>() - first) / step.as<double>());
  if (!(count < 0x1p63)) fail_count(start, stop, step);
  // NumPy steps by the distance between the first two values, which has been rounded.
  const double pace = (first + step.as<double>()) - first;
  return tabulate("arange", static_cast<Index>(std::max(count, 0.0)), dtype.value_or(float64),
                  device, [=](Index i) { return first + static_cast<double>(i) * pace; });
}

Tensor arange(Scalar stop, std::optional<DType> dtype, Device device) {
  return arange(0, stop, 1, dtype, device);
}

Tensor linspace(Scalar start, Scalar stop, Index count, bool endpoint, std::optional<DType> dtype,
                Device device) {
  if (count < 0) fail("linspace: the count is {}; use 0 or more", count);
  const Index gaps = endpoint ? count - 1 : count;
  const auto spaced = [&]<class T>(T first, T last) {
    const T pace = gaps > 0 ? (last - first) / static_cast<double>(gaps) : T{};
    const DType type = dtype.value_or(dtype_of<T>);
    return tabulate("linspace", count, type, device, [=](Index i) {
      const T value = i > 0 && i == gaps ? last : static_cast<double>(i) * pace + first;
      if constexpr (std::is_same_v<T, double>) return is_integer(type) ? std::floor(value) : value;
      return value;
    });
  };
  if (kind(start.dtype()) != Kind::Complex && kind(stop.dtype()) != Kind::Complex) {
    return spaced(start.as<double>(), stop.as<double>());
  }
  return spaced(start.as<std::complex<double>>(), stop.as<std::complex<double>>());
}

Tensor eye(Index rows, std::optional<Index> columns, Index offset, DType dtype, Order order,
           Device device) {
  Tensor matrix = Internals::tensor(
      allocate("eye", Backend::of(device), {rows, columns.value_or(rows)}, dtype, order));
  matrix.assign(0);
  matrix.diagonal(offset).assign(1);
  return matrix;
}

}  // namespace plica
