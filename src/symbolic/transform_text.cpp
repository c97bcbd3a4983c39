#include <plica/transform.h>

#include <algorithm>
#include <ostream>

#include "base/text.h"
#include "symbolic/state.h"

namespace plica {
namespace {

using namespace symbolic;

std::vector<std::string> calls(const Dims& input, const Steps& steps) {
  std::vector<std::string> texts;
  texts.reserve(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    texts.push_back(describe(shape_before(input, steps, i), steps[i]));
  }
  return texts;
}

// Each step, beside the shape that it gives.
std::string table(std::string_view title, const Dims& input, const Steps& steps) {
  if (steps.empty()) return fmt::format("{}: none\n", title);
  const std::vector<std::string> texts = calls(input, steps);
  const std::size_t width = std::ranges::max(texts, {}, &std::string::size).size();
  std::string text = fmt::format("{}:\n", title);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    text += fmt::format("  {:{}}  -> {}\n", texts[i], width, to_string(steps[i].shape));
  }
  return text;
}

}  // namespace

std::string to_string(const Transform& transform) {
  const Chain& chain = State::of(transform).chain;
  if (chain.is_open) {
    std::string text = "Transform(" + in_quotes(chain.pattern);
    for (const auto& [name, value] : values_of(chain.fixed)) {
      text += fmt::format(", {}={}", name, value);
    }
    return text + ")";
  }
  std::string text = "Transform(" + to_string(chain.input) + ")";
  for (const std::string& call : calls(chain.input, chain.steps)) text += "." + call;
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Transform& transform) {
  return stream << to_string(transform);
}

std::string explain(const Transform& transform) {
  const State& state = State::closed("explain", transform);
  const Dims& input = state.chain.input;
  std::string text = "input: " + to_string(input) + "\n" +
                     table("steps", input, state.chain.steps) +
                     table("simplified", input, state.simple().steps);
  if (!state.simple().rules.empty()) text += "rules:\n";
  for (const std::string_view rule : state.simple().rules) text += fmt::format("  {}\n", rule);
  return text + "layout: " + to_string(state.layout()) + "\n";
}

}  // namespace plica
