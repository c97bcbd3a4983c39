#pragma once

#include <plica/shape.h>

#include <cstddef>

namespace plica::cpu {

// Rows of adjacent bytes, each from its own place. All is in bytes.
struct TakenRows {
  Index bytes;        // Of a row.
  Index step;         // From a row to that of the next index.
  Index from_stride;  // What each row adds to that.
  Index index_stride;
  Index limit;  // Indices from 0 up to this are in range.
};

// Writes `count` rows side by side. It returns false at an int64 index that is out of range.
bool take_rows(const TakenRows& rows, const std::byte* from, const std::byte* indices,
               std::byte* to, Index count);

}  // namespace plica::cpu
