#include "runtime/execute.h"

#include <string>
#include <utility>

#include "base/cache.h"

namespace plica {
namespace {

// An entry weighs one for each box and node, which take some hundreds of bytes each.
using Executables = Cache<Executable, 16384>;

std::size_t count_boxes(const plan::Plan& plan) {
  std::size_t boxes = 0;
  for (const plan::Pass& pass : plan.passes) {
    for (const plan::Region& region : pass.regions) boxes += region.parts.size();
  }
  return boxes;
}

}  // namespace

std::shared_ptr<const Executable> executable_for(Backend& backend, plan::Expression expression) {
  std::string key = expression.key().append(backend.name());
  if (auto executable = Executables::find(key)) return executable;
  const std::size_t nodes = expression.nodes.size();
  std::shared_ptr<const Executable> executable =
      backend.compile(plan::make_plan(std::move(expression)));
  Executables::add(std::move(key), executable, nodes + count_boxes(executable->plan()));
  return executable;
}

void execute(Backend& backend, plan::Expression expression, std::vector<Buffer> slots) {
  const auto executable = executable_for(backend, std::move(expression));
  const std::vector<plan::Pass>& passes = executable->plan().passes;
  if (passes.size() == 1) return executable->run_pass(0, slots);

  slots.resize(slots.size() + passes.size() - 1);
  std::vector<std::size_t> last_use(slots.size(), 0);
  for (std::size_t p = 0; p < passes.size(); ++p) {
    for (const int input : passes[p].inputs) last_use[input] = p;
  }
  for (std::size_t p = 0; p < passes.size(); ++p) {
    if (p + 1 < passes.size()) slots[passes[p].output] = backend.allocate(passes[p].bytes());
    executable->run_pass(p, slots);
    for (const int input : passes[p].inputs) {
      if (last_use[input] == p) slots[input] = {};
    }
  }
}

void forget_executables() { Executables::clear(); }

}  // namespace plica
