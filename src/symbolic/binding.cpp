#include "symbolic/binding.h"

#include <utility>

#include "base/cache.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "base/text.h"
#include "symbolic/pattern.h"
#include "symbolic/solve.h"

namespace plica {
namespace symbolic {
namespace {

// An entry weighs one for each step, and for each 256 bytes of its key.
using Bindings = Cache<Binding, 16384>;

// A key is built for every call, so it usually stays on the stack.
class Key {
 public:
  void add(Index number) { words_.push_back(number); }
  void add(std::string_view text) {
    add(std::ssize(text));
    const std::size_t first = words_.size();
    words_.resize(first + ceil_div(std::ssize(text), sizeof(Index)));
    std::ranges::copy(text, reinterpret_cast<char*>(words_.data() + first));
  }
  void add(const Shape& shape, const Sizes& sizes) {
    add(std::ssize(shape));
    for (const Index size : shape) add(size);
    for (const auto& [name, value] : sizes) {
      add(name);
      add(value);
    }
  }
  std::string_view text() const {
    return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(Index)};
  }

 private:
  SmallVector<Index, 48> words_;
};

Indices integers_of(const Dims& dims, const Values& values) {
  return to_integers(replaced(dims, values)).value_or(Indices());
}

Binding make_binding(const State& state, const std::optional<Shape>& shape, const Sizes& sizes) {
  const Chain& chain = state.chain;
  check_used(chain, sizes);
  Sizes given = chain.fixed;
  given.insert(given.end(), sizes.begin(), sizes.end());
  Values values = values_of(given);
  for (const Dim& variable : chain.variables()) replaced(variable, values);  // Checks the bounds.

  std::vector<Equation> axes;
  if (shape) {
    checked_numel("shape", *shape);
    axes = equations_for(chain.stated_input, to_dims(*shape));
  }
  const std::vector<Equation> equations = with_reshapes(axes, chain);
  solve(axes, values);
  solve(equations, values);
  check_solved(axes, values);
  check_settled(chain, equations, values);

  // Simplifying drops conditions along with steps, so the steps as written have to fit.
  Binding binding{integers_of(replaced(chain, values).input, values), {}};
  const Steps& steps = state.simple().steps;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (is_overtaken(steps, i)) continue;
    binding.steps.push_back({steps[i].move, steps[i].axes, integers_of(steps[i].sizes, values),
                             integers_of(steps[i].shape, values)});
  }
  return binding;
}

template <class Make>
std::shared_ptr<const Binding> cached(const Key& key, const Make& make) {
  if (auto known = Bindings::find(key.text())) return known;
  auto binding = std::make_shared<const Binding>(make());
  Bindings::add(std::string(key.text()), binding,
                1 + key.text().size() / 256 + binding->steps.size());
  return binding;
}

std::string title_of(const Chain& chain) {
  return chain.pattern.empty() ? "Transform of " + to_string(chain.input)
                               : "Transform " + in_quotes(chain.pattern);
}

Layout layout_of(const Binding& binding) {
  Layout layout(binding.input);
  for (const auto& step : binding.steps) layout = step.apply(layout);
  return layout;
}

}  // namespace

std::shared_ptr<const Binding> bound(const Transform& transform, const Shape& shape,
                                     const Sizes& sizes) {
  const State& state = State::of(transform);
  Key key;
  key.add(-1 - static_cast<Index>(state.id));  // A pattern's key starts with no negative number.
  key.add(shape, sizes);
  return cached(key, [&] {
    return in_context([&] { return title_of(state.chain) + " on " + to_string(shape); },
                      [&] {
                        if (!state.chain.is_open) return make_binding(state, shape, sizes);
                        return make_binding(State(for_rank(state.chain, std::ssize(shape))), shape,
                                            sizes);
                      });
  });
}

std::shared_ptr<const Binding> bound(const char* operation, std::string_view pattern,
                                     NewAxes new_axes, const Shape& shape, const Sizes& sizes) {
  check_length(operation, pattern);
  Key key;
  key.add(static_cast<Index>(new_axes));
  key.add(pattern);
  key.add(shape, sizes);
  const auto context = [&] {
    return fmt::format("{} {} on {}", operation, in_quotes(pattern), to_string(shape));
  };
  return cached(key, [&] {
    return in_context(context, [&] {
      return make_binding(State::of(compiled(pattern, std::ssize(shape), new_axes)), shape, sizes);
    });
  });
}

}  // namespace symbolic

using namespace symbolic;

Layout Transform::bind(const Shape& shape, const Sizes& sizes) const {
  return layout_of(*bound(*this, shape, sizes));
}

Layout Transform::bind_by_name(const Sizes& sizes) const {
  const State& state = State::closed("bind", *this);
  return in_context([&] { return title_of(state.chain); },
                    [&] { return layout_of(make_binding(state, std::nullopt, sizes)); });
}

}  // namespace plica
