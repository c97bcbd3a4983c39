#include "base/checked.h"

#include "base/fail.h"

namespace plica {

void detail::fail_overflow(const char* operation, Index a, char sign, Index b) {
  fail<OverflowError>("{}: {} {} {} overflows 64 bits; use smaller sizes", operation, a, sign, b);
}

}  // namespace plica
