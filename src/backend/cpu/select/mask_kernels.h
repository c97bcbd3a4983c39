// Where the bytes of a mask are not 0.
#pragma once

#include <plica/shape.h>

#include <cstddef>

#include "runtime/buffer.h"

namespace plica::cpu {

struct TruePlaces {
  Buffer memory;  // As int64.
  Index count;
};

// It works on all threads.
TruePlaces true_places(const std::byte* mask, Index size);

}  // namespace plica::cpu
