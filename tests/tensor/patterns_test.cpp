#include "support/checks.h"
#include "support/folder.h"

namespace plica::testing {
namespace {

TEST(Patterns, AnEllipsisTakesEmptyAxes) {
  EXPECT_EQ(rearrange(empty({0, 4}), "... -> 1 ...").shape(), Shape({1, 0, 4}));
  EXPECT_EQ(rearrange(empty({0, 4}), "(a b) c -> c b a", {{"b", 2}}).shape(), Shape({4, 2, 0}));
}

TEST(Patterns, ACachedPatternStillRefusesAnUnusedSize) {
  const Tensor tensor = arange(1, 7).reshape({2, 1, 3});
  EXPECT_EQ(values(rearrange(tensor, "r 1 c -> (c r)")), Cells({1, 4, 2, 5, 3, 6}));
  EXPECT_FAILS(rearrange(tensor, "r 1 c -> (c r)", {{"k", 2}}), ValueError,
               "rearrange \"r 1 c -> (c r)\" on (2, 1, 3): k=2 is given");
}

TEST(Patterns, ResultsAreViews) {
  const Tensor tensor = zeros({2, 3}, int64);
  rearrange(tensor, "a b -> (b a)").set({1}, 7);
  EXPECT_EQ(values(tensor), Cells({0, 0, 0, 7, 0, 0}));
  const Tensor repeated = repeat(tensor, "a b -> (a 2) b r", {{"r", 1}});
  EXPECT_EQ(repeated.shape(), Shape({4, 3, 1}));
  EXPECT_FALSE(repeated.is_writable() || repeated.is_pending());
  EXPECT_EQ(values(rearrange({arange(0, 2), arange(2, 4)}, "n x -> (x n)")), Cells({0, 2, 1, 3}));
}

TEST(Patterns, AMalformedPatternIsShownWithAMark) {
  const Tensor tensor = empty({2, 3});
  const auto expect_mark = [&](const std::string& pattern, const std::string& mark) {
    keep_for_fuzzing("patterns", pattern);
    EXPECT_THAT([&] { rearrange(tensor, pattern); },
                ::testing::ThrowsMessage<ValueError>(
                    ::testing::EndsWith("\n  " + pattern + "\n  " + mark)));
  };
  expect_mark("a (b -> a b", "  ^");
  expect_mark("a b) -> a b", "   ^");
  expect_mark("((a) b) -> a b", " ^");
  expect_mark("a b", "   ^");
  expect_mark("a b -> b a -> a b", "           ^^");
  expect_mark("a, b -> a b", " ^");
  expect_mark("a b → b a", "    ^");
  expect_mark("a p -> p a p=2", "            ^");
  expect_mark("a .. -> a", "  ^");
  expect_mark("... a ... -> a", "      ^^^");
  expect_mark("ab ab -> ab", "   ^^");
  expect_mark("a 2b -> a", "  ^^");
  expect_mark("a b -> a b 0", "           ^");
  expect_mark("é b_ -> é", "  ^^");
}

TEST(Patterns, AMisfitIsNamedWithThePatternAndTheShape) {
  const Tensor tensor = empty({8, 225, 224});
  EXPECT_FAILS(rearrange(tensor, "b (h p) w -> b h p w", {{"p", 16}}), ValueError,
               "rearrange \"b (h p) w -> b h p w\" on (8, 225, 224): axis 1 has size 225, which "
               "p=16 does not divide");
  EXPECT_FAILS(rearrange(tensor, "b h w -> b h"), ValueError, "224): w is on the left only");
  EXPECT_FAILS(rearrange(tensor, "b h w -> b h w c"), ValueError, "c is on the right only");
  EXPECT_FAILS(rearrange(tensor, "b h (w 2) -> b h w 2"), ValueError, "size 2 has no name");
  EXPECT_FAILS(rearrange(tensor, "b (h p) w -> b h p w"), ValueError, "does not settle h and p");
  EXPECT_FAILS(rearrange(tensor, "b (h p) w -> b h p w", {{"p", -1}}), ValueError,
               "p=-1 is out of bounds");
  EXPECT_FAILS(rearrange(tensor, "b (h p) w -> b h p w", {{"p", 0}}), ValueError,
               "p=0 does not divide");
  EXPECT_FAILS(rearrange(tensor, "b h -> h b"), ValueError, "takes 2 axes, not 3");
  EXPECT_FAILS(rearrange(tensor, "a b c d ... -> a b c d ..."), ValueError, "4 axes or more");
  EXPECT_FAILS(rearrange(tensor, "1 h w -> h w"), ValueError, "size 8, but should have 1");
  EXPECT_FAILS(rearrange(tensor, "b (...) -> b ..."), ValueError, "in brackets on the left");
  EXPECT_FAILS(repeat(tensor, "... -> r ..."), ValueError, "nothing settles r");
  EXPECT_FAILS(repeat(tensor, "... -> r ...", {{"r", Index{1} << 60}}), OverflowError,
               "on (8, 225");
  EXPECT_FAILS(Transform("a -> a r"), ValueError, "give r a size");
  EXPECT_FAILS(rearrange(tensor, std::string(5000, ' ')), ValueError, "limit of 4096");
}

TEST(Patterns, ParseShapeNamesSizes) {
  EXPECT_EQ(parse_shape({2, 3, 1, 5, 7}, "b _ 1 ... (w)"), Sizes({{"b", 2}, {"w", 7}}));
  EXPECT_FAILS(parse_shape({6}, "(a b)"), ValueError, "use one name for axis 0");
  EXPECT_FAILS(parse_shape({6}, "5"), ValueError, "should have 5");
  EXPECT_FAILS(parse_shape({6}, "a -> a"), ValueError, "one side");
}

}  // namespace
}  // namespace plica::testing
