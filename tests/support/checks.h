#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <plica/plica.h>

#include <cstdlib>
#include <ostream>
#include <vector>

#include "support/oracle.h"
#include "support/tunings.h"

// Expects `statement` to throw `Type` with `text` in its message.
#define EXPECT_FAILS(statement, Type, text)          \
  EXPECT_THAT([&] { static_cast<void>(statement); }, \
              ::testing::ThrowsMessage<Type>(::testing::HasSubstr(text)))

// Runs `check` in a new process, in which plica has read no setting yet.
#define EXPECT_IN_NEW_PROCESS(check)              \
  GTEST_FLAG_SET(death_test_style, "threadsafe"); \
  EXPECT_EXIT(std::_Exit((check)() ? 0 : 1), ::testing::ExitedWithCode(0), "")

namespace plica {

inline void PrintTo(const Shape& shape, std::ostream* out) { *out << shape; }
inline void PrintTo(const View& view, std::ostream* out) { *out << to_string(view); }

namespace testing {

using ::testing::HasSubstr;
using ::testing::Not;
using Cells = std::vector<Index>;

// The positions that a layout reads in row-major order, with `kPadding` for padding.
Cells cells_of(const Layout& layout);

// The elements of a tensor of integers.
inline Cells values(const Tensor& tensor) { return tensor.to_vector<Index>(); }

// 0, 1, 2, ... in new memory.
Tensor counting(const Shape& shape, DType dtype = int64);

}  // namespace testing
}  // namespace plica
