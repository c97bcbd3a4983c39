// The reducers one element at a time. That defines them, and serves where a vector does not fit.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "backend/cpu/compute/formulas.h"
#include "backend/cpu/reduce/reduction_kernels.h"

namespace plica::cpu::accumulators {

using Ranked = plan::Reducer::Ranked;
using Moments = plan::Reducer::Moments;

// Terms that are `stride` bytes apart. There is at least one.
struct Line {
  const std::byte* first;
  Index count;
  Index stride;

  template <class T>
  T at(Index i) const {
    return formulas::load<T>(first + i * stride);
  }
  Line part(Index begin, Index end) const { return {first + begin * stride, end - begin, stride}; }
};

// Each class has a `Term`, an `Accumulator`, and functions to make one `of` a line and to `merge`.

template <plan::Operation kOperation, class Given, class Value = Given>
struct Plain {
  using Term = Given;
  using Accumulator = Value;
  static constexpr Index kLongestInOrder = 16;

  static Value merge(Value a, Value b) { return formulas::evaluate<kOperation, Value>(a, b); }
  [[gnu::noinline]] static Value of_halves(Line line) {
    return merge(of(line.part(0, line.count / 2)), of(line.part(line.count / 2, line.count)));
  }
  static Value of(Line line) {
    if (line.count > kLongestInOrder) return of_halves(line);
    auto value = convert<Value>(line.at<Term>(0));
#pragma GCC unroll 1
    for (Index i = 1; i < line.count; ++i) value = merge(value, convert<Value>(line.at<Term>(i)));
    return value;
  }
};

inline Ranked merge(Ranked a, Ranked b) {
  return (a.rank != b.rank ? a.rank > b.rank : a.place < b.place) ? a : b;
}

template <bool kLargest, class T>
struct Place {
  using Term = T;
  using Accumulator = Ranked;

  // Equal values have equal ranks, and NaN has the highest.
  static std::uint64_t rank_of(T value) {
    constexpr std::uint64_t kMiddle = std::uint64_t{1} << 63;
    std::uint64_t rank = 0;
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(value)) return ~std::uint64_t{0};
      const auto magnitude = std::bit_cast<std::uint64_t>(std::fabs(double{value}));
      rank = value < 0 ? kMiddle - magnitude : kMiddle + magnitude;
    } else {
      rank = convert<std::uint64_t>(value) + (std::is_signed_v<T> ? kMiddle : 0);
    }
    return kLargest ? rank : ~rank;
  }

  static Ranked merge(Ranked a, Ranked b) { return accumulators::merge(a, b); }
  [[gnu::noinline]] static Ranked of(Line line) {
    Ranked best{rank_of(line.at<T>(0)), 0};
    for (Index i = 1; i < line.count; ++i) {
      if (const std::uint64_t rank = rank_of(line.at<T>(i)); rank > best.rank) best = {rank, i};
    }
    return best;
  }
};

// Both move to their common mean. Their sums are next to 0, so nothing cancels.
[[gnu::noinline]] inline Moments merge(Moments a, Moments b) {
  if (a.scale > b.scale) std::swap(a, b);
  const double ratio = a.scale / b.scale;
  b = {b.count, a.scale, b.centre * ratio, b.sum * ratio, b.squares * ratio * ratio};
  const double count = a.count + b.count;
  Moments both{count, a.scale, a.centre + (b.centre - a.centre) * (b.count / count), 0, 0};
  for (const Moments& each : {a, b}) {
    const double shift = each.centre - both.centre;
    both.sum += each.sum + each.count * shift;
    both.squares += each.squares + shift * (2 * each.sum + each.count * shift);
  }
  return both;
}

inline double finish(const plan::Reducer& reducer, const Moments& moments) {
  const double squares = moments.squares - moments.sum * moments.sum / moments.count;
  const double scaled = std::max(squares, 0.0) / reducer.freedom;
  if (reducer.gives == plan::Reducer::Gives::kVariance)
    return scaled / moments.scale / moments.scale;
  // Rounding must not take it beyond the largest number, which bounds it for finite terms.
  const double largest = reducer.type == float32 ? std::numeric_limits<float>::max()
                                                 : std::numeric_limits<double>::max();
  const double deviation = std::sqrt(scaled) / moments.scale;
  return reducer.freedom >= moments.count ? std::min(deviation, largest) : deviation;
}

template <class T>
struct Spread {
  using Term = T;
  using Accumulator = Moments;
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr Index kLongestInOrder = 32;

  // About the reciprocal of the largest magnitude. Infinity has just the bits of the exponent.
  static T scale_for(T largest) {
    const T normal = std::max(Limits::min(), std::min(1 / Limits::min(), largest));
    return std::bit_cast<T>(
        2 * std::bit_cast<Bits>(T{1}) -
        (std::bit_cast<Bits>(normal) & std::bit_cast<Bits>(Limits::infinity())));
  }

  static Moments merge(Moments a, Moments b) { return accumulators::merge(a, b); }
  [[gnu::noinline]] static Moments of(Line line) {
    if (line.count > kLongestInOrder)
      return merge(of(line.part(0, line.count / 2)), of(line.part(line.count / 2, line.count)));
    T largest = 0;
    for (Index i = 0; i < line.count; ++i) largest = std::max(largest, std::fabs(line.at<T>(i)));
    Moments moments{static_cast<double>(line.count), scale_for(largest), 0, 0, 0};
    for (Index i = 0; i < line.count; ++i) moments.centre += line.at<T>(i) * moments.scale;
    moments.centre /= moments.count;
    for (Index i = 0; i < line.count; ++i) {
      const double gap = line.at<T>(i) * moments.scale - moments.centre;
      moments.sum += gap;
      moments.squares += gap * gap;
    }
    return moments;
  }
};

template <class Value>
struct Merged {
  using Term = Value;
  using Accumulator = Value;

  static Value merge(Value a, Value b) { return accumulators::merge(a, b); }
  static Value of(Line line) {
    if (line.count == 1) return load_element<Value>(line.first);
    return merge(of(line.part(0, line.count / 2)), of(line.part(line.count / 2, line.count)));
  }
};

template <class Value>
void put(const Value& value, std::byte* to, Index i) {
  std::memcpy(to + i * sizeof(Value), &value, sizeof(Value));
}

template <class Reducer>
[[gnu::noinline]] void along(const Terms& terms, std::byte* to) {
  for (Index row = 0; row < terms.rows; ++row) {
    put(Reducer::of(
            {terms.first + row * terms.pitch, terms.columns, sizeof(typename Reducer::Term)}),
        to, row);
  }
}

template <class Reducer>
[[gnu::noinline]] void across(const Terms& terms, std::byte* to) {
  for (Index column = 0; column < terms.columns; ++column) {
    put(Reducer::of(
            {terms.first + column * sizeof(typename Reducer::Term), terms.rows, terms.pitch}),
        to, column);
  }
}

template <class Value>
void merge_all(const std::byte* a, const std::byte* b, const std::byte* /*c*/, std::byte* to,
               Index count) {
  for (Index i = 0; i < count; ++i) {
    put(merge(load_element<Value>(a + i * sizeof(Value)),
              load_element<Value>(b + i * sizeof(Value))),
        to, i);
  }
}

}  // namespace plica::cpu::accumulators
