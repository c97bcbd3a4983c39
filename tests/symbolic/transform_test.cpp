#include <thread>

#include "support/checks.h"

namespace plica::testing {
namespace {

Transform patchify() {
  return Transform("b c (h p) (w q) -> b (h w) (p q c)", {{"p", 16}, {"q", 16}});
}

TEST(Transform, AnswersQuestionsSymbolically) {
  const Dim n("n", 1, 4096);
  const Transform heads = Transform({n, 768}).reshape({n, 12, 64}).permute({1, 0, 2});
  EXPECT_EQ(heads.shape(), Dims({12, n, 64}));
  EXPECT_EQ(heads.strides(), Dims({64, 768, 1}));
  EXPECT_EQ(heads.numel(), 768 * n);
  EXPECT_EQ(heads.flip({1}).offset(), 768 * n - 768);
  EXPECT_FALSE(heads.is_contiguous() || heads.is_materializable() || heads.is_identity());
  EXPECT_TRUE(heads.substitute({{"n", 1}}).is_contiguous());
  EXPECT_TRUE(heads.substitute({{"n", 2}}).is_materializable());
  EXPECT_EQ(to_string(heads), "Transform((n, 768)).reshape((n, 12, 64)).permute((1, 0, 2))");

  const Transform flat = heads.reshape({-1});
  const Dim i("i");
  EXPECT_EQ(flat.views().size(), 2);
  EXPECT_FALSE(flat.strides() || flat.compose());
  EXPECT_EQ(flat.position({i}),
            i % 64 + floor_div(i, 64) % n * 768 + floor_div(floor_div(i, 64), n) * 64);
  EXPECT_EQ(Transform({n}).reshape({-1, 4}).shape(), Dims({n / 4, 4}));
  EXPECT_EQ(Transform({n}).window(0, 400, 160).shape(), Dims({floor_div(n - 240, 160), 400}));
}

TEST(Transform, MasksSurviveWhereTheBoundsDecide) {
  const Dim n("n", 1);
  const Dim m("m", 1);
  const Transform padded = Transform({n, m}).pad({{1, 0}, {0, 0}}).reshape({-1});
  EXPECT_EQ(to_string(padded.views().back()), "(m*n + m,):(1,) offset -m mask [m, m*n + m)");
  EXPECT_EQ(padded.views().size(), 1);
  EXPECT_EQ(Transform({n}).pad({{1, 1}}).window(0, 3).views().size(), 2);
  const Transform sliced = Transform({n, m}).permute({1, 0}).reshape({-1}).shrink({{0, n}});
  EXPECT_EQ(sliced.strides(), Dims({m}));
}

TEST(Transform, BindsFromAShapeOrFromNames) {
  const Dim n("n", 1, 4096);
  const Transform heads = Transform({n, 768}).reshape({n, 12, 64}).permute({1, 0, 2});
  EXPECT_EQ(heads.bind({5, 768}), Layout({12, 5, 64}, {64, 768, 1}));
  EXPECT_EQ(heads.bind({{"n", 5}}), heads.bind({5, 768}));
  EXPECT_EQ(Transform({2 * n + 1}).bind({7}).numel(), 7);
  EXPECT_EQ(Transform({n}).reshape({Dim("rows"), 4}).bind({8}).shape(), Shape({2, 4}));

  EXPECT_FAILS(heads.bind({5000, 768}), ValueError,
               "Transform of (n, 768) on (5000, 768): n=5000 is out of bounds; use 1 to 4096");
  EXPECT_FAILS(heads.bind({5, 700}), ValueError, "axis 1 has size 700, but should have 768");
  EXPECT_FAILS(heads.bind({5}), ValueError, "must have 2 axes, not 1");
  EXPECT_FAILS(heads.bind({5, 768}, {{"n", 4}}), ValueError, "should have n=4");
  EXPECT_FAILS(heads.bind(Sizes()), ValueError, "nothing settles n");
  EXPECT_FAILS(heads.bind({{"n", 5}, {"k", 2}}), ValueError, "k=2 is given");
  EXPECT_FAILS(Transform({2 * n + 1}).bind({8}), ValueError, "no whole n makes of 2*n + 1");
  EXPECT_FAILS(Transform({n}).reshape({-1, 4}).reshape({n}).bind({6}), ValueError,
               "n/4 is not whole for n=6");
  EXPECT_FAILS(Transform({n}).shrink({{0, 3}}).bind({2}), IndexError, "on (2,): shrink: [0, 3)");
}

TEST(Transform, AMoveThatTheBoundsRefuteFailsAtOnce) {
  const Transform rows({Dim("n", 1, 8), 6});
  EXPECT_FAILS(rows.reshape({rows.shape()[0], 5}), ValueError, "cannot fit (n, 6)");
  EXPECT_FAILS(rows.window(0, 9), ValueError, "window size 9");
  EXPECT_FAILS(rows.permute({0, 2}), AxisError, "axis 2");
  EXPECT_FAILS(rows.expand({3}), ValueError, "fewer axes");
  EXPECT_FAILS(Transform({-1}), ValueError, "negative size");
  const auto endless = [&] {
    for (Transform longer = rows; true;) longer = longer.flip({0});
  };
  EXPECT_FAILS(endless(), ValueError, "more than 256 steps");
}

TEST(Transform, PatchesComeBackAsAView) {
  const Tensor images = counting({2, 3, 32, 48});
  const Tensor tokens = patchify()(images);
  EXPECT_EQ(tokens.shape(), Shape({2, 6, 768}));
  const Tensor back = patchify().inverse()(tokens, {{"h", 2}});
  EXPECT_EQ(back.layout(), images.layout());
  EXPECT_EQ(back.data<Index>(), images.data<Index>());
  EXPECT_FAILS(patchify().inverse()(tokens), ValueError, "does not settle h and w");
  EXPECT_FAILS(patchify()(empty({8, 3, 225, 224})), ValueError,
               "on (8, 3, 225, 224): axis 2 has size 225, which p=16 does not divide");
  EXPECT_FAILS(patchify()(images, {{"p", 8}}), ValueError, "p=8 is given, but p is 16 already");
}

TEST(Transform, UndoingSimplifiesToNothing) {
  EXPECT_TRUE(patchify().then(patchify().inverse()).is_identity());
  const Transform split("b n (h d) -> b h n d", {{"h", 12}});
  const Transform both = split.then(Transform("batch heads t k -> batch t (heads k)"));
  EXPECT_EQ(to_string(both.simplify()), "Transform((b, n, 12*d))");
  EXPECT_THAT(explain(both), HasSubstr("  permute((0, 2, 1, 3))   -> (b, 12, n, d)\n"));
  EXPECT_THAT(explain(both), HasSubstr("simplified: none\nrules:\n  cancel a step"));

  const Dim a("a");
  const Dim b("b");
  const Transform moved =
      Transform({a, b, 5}).reshape({a, 5 * b}).permute({1, 0}).reshape({b, 5, a});
  EXPECT_EQ(to_string(moved.simplify()), "Transform((a, b, 5)).permute((1, 2, 0))");
}

TEST(Transform, AnInverseNamesTheStepThatLosesData) {
  const Dim n("n");
  const Transform line({2 * n});
  EXPECT_FAILS(line.step({2}).inverse(), ValueError, "step((2,)), from (2*n,) to (n,), loses data");
  EXPECT_FAILS(line.flip({0}).shrink({{1, n}}).inverse(), ValueError, "shrink([(1, n)])");
  EXPECT_FAILS(line.window(0, 3).inverse(), ValueError, "unless the windows tile");
  EXPECT_FAILS(line.expand({0, 2 * n}).inverse(), ValueError, "expand((0, 2*n))");
  for (const Transform& lossless : {line.window(0, 2, 2), line.step({1}), line.pad({{1, 2}})}) {
    EXPECT_TRUE(lossless.then(lossless.inverse()).is_identity()) << lossless;
  }
}

TEST(Transform, ComposingSolvesForTheSecondsVariables) {
  const Transform swapped = Transform("h w -> w h").then(Transform("h w -> (h w)"));
  EXPECT_EQ(values(swapped(counting({2, 3}))), Cells({0, 3, 1, 4, 2, 5}));
  const Transform regrouped = Transform("a b -> (b a)").then(Transform("(x y) -> y x"));
  EXPECT_EQ(regrouped(counting({2, 6}), {{"y", 3}}).shape(), Shape({3, 4}));
  EXPECT_EQ(Transform("(h w) -> h w").then(Transform("... x -> x ...")).ndim(), 2);

  const Transform small = Transform("a b -> (a b)").then(Transform({Dim("n", 0, 5)}));
  EXPECT_FAILS(small.bind({2, 3}), ValueError, "n=6 is out of bounds");
  EXPECT_FAILS(Transform({3}).then(Transform("(x p) -> x p", {{"p", 2}})), ValueError,
               "then: (3,) as the input of \"(x p) -> x p\": axis 0 has size 3, which p=2");
  EXPECT_FAILS(Transform({3}).then(swapped), ValueError, "must have 2 axes");
}

TEST(Transform, ComposingKeepsTheSecondsConditionsAndSizes) {
  const Dim n("n");
  EXPECT_FAILS(Transform({n}).then(Transform({2 * Dim("m")}).window(0, 2, 2)).bind({5}), ValueError,
               "n/2 is not whole for n=5");
  const Transform rows = Transform({n}).reshape({Dim("a"), 4});
  EXPECT_EQ(Transform("a b -> (a b)").then(rows).bind({2, 6}).shape(), Shape({3, 4}));
  const Transform both = Transform("a b -> b a").then(Transform("(x p) b -> x p b", {{"p", 2}}));
  EXPECT_EQ(both.then(Transform("x y (z p) -> x y z p")).bind({4, 4}, {{"p", 2}}).ndim(), 4);
  EXPECT_FAILS(Transform("a b -> (a b)").then(Transform("(x y) -> x y")).bind({2, 3}, {{"x", 4}}),
               ValueError, "have size 6, which x=4 does not divide");
}

TEST(Transform, ANameInAMoveKeepsItsMeaning) {
  const Dim small("n", 0, 4);
  const Transform split("n (h d) -> n h d", {{"h", 12}});
  EXPECT_EQ(split.reshape({small, Dim("h"), Dim("d")}), split);
  EXPECT_FAILS(split.reshape({small, -1}).bind({5, 12}), ValueError, "n=5 is out of bounds");
  const Dim few("h", 0, 4);
  EXPECT_FAILS(split.reshape({few, -1}), ValueError, "reshape: h=12 is out of bounds; use 0 to 4");
  EXPECT_FAILS(split.window(1, few), ValueError, "window: h=12 is out of bounds; use 0 to 4");
}

TEST(Transform, CroppingOnlyPaddingLosesNothing) {
  const Dim n("n");
  const Transform framed = Transform({n, 3}).pad({{1, 1}, {0, 0}}).pad({{1, 1}, {0, 0}});
  const Transform cropped = framed.permute({1, 0}).shrink({{0, 3}, {1, n + 2}});
  EXPECT_EQ(to_string(cropped.simplify()),
            "Transform((n, 3)).permute((1, 0)).pad([(0, 0), (1, 0)])");
  EXPECT_TRUE(cropped.then(cropped.inverse()).is_identity());
}

TEST(Transform, AnEllipsisLeavesTheRankOpen) {
  const Transform last("c ... -> ... c");
  EXPECT_EQ(last(empty({2})).shape(), Shape({2}));
  EXPECT_EQ(last.bind({2, 3, 4}).shape(), Shape({3, 4, 2}));
  EXPECT_EQ(last.inverse(), Transform("... c -> c ..."));
  EXPECT_EQ(to_string(last.for_rank(2).batched().shape()), "(_1, _0, c)");
  EXPECT_FAILS(last.shape(), ValueError, "takes any rank; call for_rank first");
  EXPECT_FAILS(Transform("c ... -> (... c)").inverse(), ValueError, "call for_rank first");
}

TEST(Transform, ThreadsShareOneTransformAndTheCaches) {
  const Transform transform("(h p) w -> h w p", {{"p", 2}});
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (Index first = 0; first < 3; ++first) {
    threads.emplace_back([&, first] {
      // Together more shapes than the cache keeps.
      for (Index w = first; w < 9000; w += 3)
        EXPECT_EQ(transform.bind({4, w}).shape(), Shape({2, w, 2}));
    });
  }
}

}  // namespace
}  // namespace plica::testing
