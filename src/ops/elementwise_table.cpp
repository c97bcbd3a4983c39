#include <plica/detail/elementwise.h>

#include <array>

#include "ops/elementwise.h"

namespace plica {
namespace {

constexpr auto kElementwiseFunctions = [] {
  std::array<detail::Elementwise, std::size(plan::kDefinitions)> functions{};
  for (std::size_t i = 0; i < functions.size(); ++i) {
    const plan::Definition& row = plan::kDefinitions[i];
    functions[i] = {row.name, row.description, row.arity,
                    row.is_defined(int64) && row.takes != plan::Takes::kTruths,
                    row.gives == plan::Gives::kBool};
  }
  return functions;
}();

}  // namespace

std::span<const detail::Elementwise> detail::elementwise_functions() {
  return kElementwiseFunctions;
}

Tensor detail::call(const Elementwise& function, std::span<const TensorOrScalar> operands) {
  return plica::apply(static_cast<plan::Operation>(&function - kElementwiseFunctions.data()),
                      operands);
}

}  // namespace plica
