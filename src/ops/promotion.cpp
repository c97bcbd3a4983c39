// NumPy 2's rules for the type of a result.
#include <plica/math.h>

#include <algorithm>

#include "base/fail.h"
#include "ops/promotion.h"

namespace plica {
namespace {

bool is_float8(DType type) { return kind(type) == Kind::Float && itemsize(type) == 1; }

DType sized(Kind family, int bytes) {
  return *std::ranges::find_if(
      kDTypes, [&](DType type) { return kind(type) == family && itemsize(type) == bytes; });
}

// The bytes of the smallest float that holds the type, or each part of it.
int float_bytes(DType type) {
  return is_whole(type) ? std::min(2 * itemsize(type), 8) : itemsize(real_type(type));
}

}  // namespace

int rank_of_kind(DType type) {
  constexpr int kRanks[] = {0, 2, 1, 3, 4};  // In the order of `Kind`.
  return kRanks[static_cast<int>(kind(type))];
}

void check_computable(const char* operation, DType type) {
  if (!is_float8(type)) return;
  fail<TypeError>("{}: {} is only stored, moved and cast; use astype(float32) first", operation,
                  name(type));
}

DType default_type(const Scalar& number) {
  constexpr DType kDefaults[] = {bool_, int64, int64, float64,
                                 complex128};  // In the order of `Kind`.
  const bool is_huge = number.dtype() == uint64 && number.as<std::uint64_t>() >> 63 != 0;
  return is_huge ? uint64 : kDefaults[static_cast<int>(kind(number.dtype()))];
}

DType result_type(DType a, DType b) {
  if (a == b) return a;
  for (const DType type : {a, b}) check_computable("result_type", type);
  if (rank_of_kind(a) < rank_of_kind(b)) std::swap(a, b);
  if (b == bool_) return a;
  if (is_whole(a)) {
    const int bytes = std::max(itemsize(a), (kind(a) == kind(b) ? 1 : 2) * itemsize(b));
    return bytes > 8 ? float64 : sized(kind(a), bytes);
  }
  const int bytes = std::max(float_bytes(a), float_bytes(b));
  if (kind(a) == Kind::Complex) return sized(Kind::Complex, 2 * bytes);
  if (bytes == 2) return is_whole(b) ? a : float32;
  return sized(Kind::Float, bytes);
}

// Integers meet a float one by one, which may need a smaller one than they do together.
DType result_type(std::span<const DType> dtypes) {
  if (dtypes.empty()) fail("result_type: give at least one tensor or type");
  DType type = std::ranges::max(dtypes, {}, rank_of_kind);
  for (const DType each : dtypes) type = result_type(type, each);
  return type;
}

DType result_type(DType dtype, const Scalar& number) {
  const DType other = default_type(number);
  if (rank_of_kind(other) <= rank_of_kind(dtype) || (is_integer(dtype) && is_whole(other)))
    return dtype;
  return kind(dtype) == Kind::Float ? result_type(dtype, complex64) : other;
}

bool can_cast(DType from, DType to) {
  if (is_float8(from) || is_float8(to))
    return from == to || (is_float8(from) && !is_whole(to) && !is_float8(to));
  return result_type(from, to) == to;
}

}  // namespace plica
