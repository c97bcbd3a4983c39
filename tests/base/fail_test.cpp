#include "base/fail.h"

#include "support/checks.h"

namespace plica::testing {
namespace {

template <class ErrorType>
void fail_in_context() {
  in_context([] { return "save"; }, [] { fail<ErrorType>("it broke"); });
}

TEST(Errors, GainTheirContextAndKeepTheirType) {
  EXPECT_FAILS(fail_in_context<ValueError>(), ValueError, "save: it broke");
  EXPECT_FAILS(fail_in_context<IndexError>(), IndexError, "save: it broke");
  EXPECT_FAILS(fail_in_context<AxisError>(), AxisError, "save: it broke");
  EXPECT_FAILS(fail_in_context<TypeError>(), TypeError, "save: it broke");
  EXPECT_FAILS(fail_in_context<OverflowError>(), OverflowError, "save: it broke");
  EXPECT_FAILS(fail_in_context<MemoryError>(), MemoryError, "save: it broke");
  EXPECT_FAILS(fail_in_context<DeviceError>(), DeviceError, "save: it broke");
}

}  // namespace
}  // namespace plica::testing
