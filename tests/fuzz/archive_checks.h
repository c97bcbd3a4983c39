// What must hold of any archive that opens, however damaged its file.
#pragma once

#include "fuzzer.h"

namespace plica::testing {

// Whether all its values were read. A broadcast, a missing chunk or a chunk itself can be far
// larger than the file.
inline bool check_member(const Member& member) {
  Description description;
  Tensor tensor;
  accepts([&] { member.stored_bytes().copy(); });
  if (!accepts([&] { description = member.describe(); }) ||
      !accepts([&] { tensor = member.load(); }))
    return false;
  require(tensor.shape() == description.shape && tensor.dtype() == description.dtype,
          "a member is not as described");
  const Details details = member.details();
  require(details.axes.empty() || details.axes.size() == description.shape.size(),
          "the names are not one for each axis");
  if (description.bytes > kMostComputed || Layout(details.chunks).numel() > kMostComputed ||
      Layout(details.shards).numel() > kMostComputed)
    return false;
  // Damage in a chunk shows only now.
  if (!details.chunks.empty() || description.shape.empty()) return accepts([&] { tensor.copy(); });
  tensor.copy();
  return true;
}

}  // namespace plica::testing
