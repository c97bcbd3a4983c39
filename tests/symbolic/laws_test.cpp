// What holds for every transform, tried on random ones.
#include <fmt/core.h>

#include <map>

#include "support/symbolic_chains.h"
#include "symbolic/rules.h"
#include "symbolic/state.h"

namespace plica::testing {
namespace {

template <class Check>
void for_random_chains(int count, SymbolicMoves moves, const Check& check) {
  for (int seed = 0; seed < seeds(count) && !::testing::Test::HasFailure(); ++seed) {
    Random random(seed);
    const SymbolicChain chain(random, moves, 6);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, to_string(chain.transform)));
    EXPECT_NO_THROW(check(random, chain));
  }
}

Layout bind(const Transform& transform, const Sizes& sizes) {
  return transform.bind(SymbolicChain::used_by(transform, sizes));
}

void expect_answers_hold(const Transform& transform, const Sizes& sizes, const Layout& expected) {
  const Cells cells = cells_of(expected);
  EXPECT_EQ(bound(transform.shape(), sizes), expected.shape());
  EXPECT_EQ(bind(transform, sizes).shape(), expected.shape());
  EXPECT_EQ(cells_of(bind(transform, sizes)), cells);
  EXPECT_EQ(cells_of(transform.views(), sizes), cells);
  if (const auto view = transform.compose()) {
    EXPECT_EQ(cells_of({*view}, sizes), cells);
  }
  EXPECT_TRUE(!transform.is_contiguous() || expected.is_contiguous());
  // The position through a deeper stack can exceed the limit on an expression.
  if (cells.empty() || transform.views().size() > 2) return;
  const Indices last = Oracle::numbered(expected.shape()).index_of(expected.numel() - 1);
  if (const auto position = transform.position({last.begin(), last.end()})) {
    EXPECT_EQ(position->bind(sizes), cells.back());
  }
}

TEST(TransformLaws, MovingThenBindingEqualsBindingThenMoving) {
  for_random_chains(700, SymbolicMoves::kAll, [](Random& random, const SymbolicChain& chain) {
    for (int round = 0; round < 4; ++round) {
      const Sizes sizes = round == 0 ? chain.witness : chain.random_sizes(random);
      SCOPED_TRACE(fmt::format("a={}, b={}, c={}", sizes[0].value, sizes[1].value, sizes[2].value));
      Layout expected;
      try {
        expected = chain.bound_then_moved(sizes);
      } catch (const Error&) {
        EXPECT_THROW(bind(chain.transform, sizes), Error);
        continue;
      }
      if (expected.numel() < 5000) expect_answers_hold(chain.transform, sizes, expected);
    }
  });
}

TEST(TransformLaws, ATensorGetsTheSameElementsWhateverItsStrides) {
  for_random_chains(300, SymbolicMoves::kAll, [](Random& random, const SymbolicChain& chain) {
    const Shape shape = bound(chain.transform.input_shape(), chain.witness);
    const Tensor input = arange(1, Layout(shape).numel() + 1).reshape(shape);
    Cells expected = cells_of(chain.bound_then_moved(chain.witness));
    for (Index& cell : expected) ++cell;
    const Sizes sizes = SymbolicChain::used_by(chain.transform, chain.witness);
    EXPECT_EQ(values(chain.transform(input.copy(random.one_in(2) ? Order::C : Order::F), sizes)),
              expected);

    const Tensor batch =
        chain.transform.batched(2)(stack({input, input.flip({})}).expand_dims({0}), sizes);
    EXPECT_EQ(values(batch[{0, 1}]), expected);
  });
}

TEST(TransformLaws, AnInverseCancelsWithoutBindingAnything) {
  for_random_chains(400, SymbolicMoves::kInvertible, [](Random&, const SymbolicChain& chain) {
    const Transform& transform = chain.transform;
    EXPECT_EQ(transform.then(transform.inverse()), Transform(transform.input_shape()));
    const Tensor input = counting(bound(transform.input_shape(), chain.witness));
    const Tensor output = transform(input, SymbolicChain::used_by(transform, chain.witness));
    const Tensor back = transform.inverse()(
        output.copy(), SymbolicChain::used_by(transform.inverse(), chain.witness));
    EXPECT_EQ(back.shape(), input.shape());
    EXPECT_EQ(values(back), values(input));
  });
  for_random_chains(400, SymbolicMoves::kPermutes, [](Random&, const SymbolicChain& chain) {
    EXPECT_TRUE(chain.transform.inverse().then(chain.transform).is_identity());
  });
}

// Every offer counts here, also one that simplifying would turn down for its cost.
TEST(TransformLaws, EveryRuleIsUsedAndKeepsTheMeaning) {
  using namespace symbolic;
  std::map<std::string_view, int> offers;
  const auto check = [&](Random&, const SymbolicChain& random_chain) {
    const symbolic::Chain& chain = State::of(random_chain.transform).chain;
    const std::span<const Step> steps = chain.steps;
    const auto cells = [&](const Dims& before, std::span<const Step> some) {
      const Transform part = State::make({before, {some.begin(), some.end()}});
      Layout layout(bound(before, random_chain.witness));
      for (const Step& step :
           replaced(State::of(part).chain, values_of(random_chain.witness)).steps) {
        layout =
            BasicStep<Index>{step.move, step.axes, bound(step.sizes, {}), bound(step.shape, {})}
                .apply(layout);
      }
      return std::pair(part.shape(), cells_of(layout));
    };
    for (std::size_t at = 0; at < steps.size(); ++at) {
      const Site site{shape_after(chain.input, steps.first(at)), steps.subspan(at)};
      for (const Rule& rule : rules()) {
        const std::optional<Rewrite> rewrite = rule.offer(site);
        if (!rewrite) continue;
        ++offers[rule.name];
        EXPECT_EQ(cells(site.before, rewrite->steps),
                  cells(site.before, site.steps.first(rewrite->count)))
            << rule.name << " at step " << at;
      }
    }
  };
  for_random_chains(300, SymbolicMoves::kPermutes, check);
  for_random_chains(300, SymbolicMoves::kInvertible, check);
  for_random_chains(300, SymbolicMoves::kAll, check);
  for (const Rule& rule : rules()) EXPECT_GT(offers[rule.name], 0) << rule.name;
}

}  // namespace
}  // namespace plica::testing
