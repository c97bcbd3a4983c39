#pragma once

#include <bit>
#include <cstdint>
#include <string>

#include "plan/key.h"
#include "plan/operations.h"

namespace plica::plan {

// What a reduction makes of its terms. Parts of them give accumulators, which merge in any order,
// and the last one is finished into a result. For a plain value, all three have the terms' type.
struct Reducer {
  enum class Gives : std::uint8_t {
    kValue,
    kPlace,  // The first of the maximum or the minimum, or of a NaN.
    kVariance,
    kDeviation,
  };

  // The accumulator of a place. The higher rank wins, and then the lower place.
  struct Ranked {
    std::uint64_t rank;
    std::int64_t place;
  };

  // That of a variance: sums over the terms, each multiplied by `scale`, less `centre`. The centre
  // is near their mean, and the scale a power of two that keeps the squares within range.
  struct Moments {
    double count;
    double scale;
    double centre;
    double sum;
    double squares;
  };

  bool is_plain() const { return gives == Gives::kValue; }
  DType result_type() const { return gives == Gives::kPlace ? int64 : type; }
  int accumulator_size() const {
    if (is_plain()) return itemsize(type);
    return gives == Gives::kPlace ? sizeof(Ranked) : sizeof(Moments);
  }

  std::string name() const {
    const std::string combine = definition(operation).name;
    return is_plain()               ? combine
           : gives == Gives::kPlace ? "the place of the " + combine
                                    : "moments";
  }
  void append_key(Key& key) const {
    key.add(operation, type, gives, std::bit_cast<Index>(freedom));
  }

  Operation operation;
  DType type;  // Of the terms.
  Gives gives = Gives::kValue;
  double freedom = 0;  // What a variance is divided by.
};

}  // namespace plica::plan
