#include "runtime/execute.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/cache.h"
#include "runtime/blocks/plan_stream.h"
#include "runtime/interrupts.h"

namespace plica {
namespace {

// What work from files to memory may use, besides its result.
constexpr Index kDefaultMemory = Index{256} << 20;

// An entry weighs about as many kilobytes as it takes.
using Executables = Cache<Executable, 32768>;

// The tables that a back end builds grow with the tile, and so with the pass, up to a limit.
std::size_t weight_of(const plan::Plan& plan) {
  std::size_t weight = 0;
  for (const plan::Pass& pass : plan.passes) {
    weight += std::min<Index>(pass.bytes() / 2048, 256);
    const auto* const regions = std::get_if<plan::Regions>(&pass.work);
    if (regions == nullptr) {
      weight += 8;
      continue;
    }
    for (const plan::Region& region : *regions) weight += 2 * region.parts.size();
  }
  return weight;
}

}  // namespace

std::shared_ptr<const Executable> executable_for(Backend& backend, plan::Expression expression) {
  std::string key = expression.key().append(backend.name());
  if (auto executable = Executables::find(key)) return executable;
  const std::size_t nodes = expression.nodes.size();
  std::shared_ptr<const Executable> executable =
      backend.compile(plan::make_plan(std::move(expression), backend.limits()));
  Executables::add(std::move(key), executable, nodes + weight_of(executable->plan()));
  return executable;
}

void execute(Backend& backend, plan::Expression expression, std::vector<Buffer>& slots,
             Destination state) {
  if (std::ranges::any_of(slots, &Buffer::file)) {
    std::optional<Uninterrupted> whole;
    if (state == Destination::kInUse) whole.emplace();
    Workspace workspace(kDefaultMemory, {}, 0, nullptr);
    PlanStream(backend, std::move(expression), slots, workspace).next();
    return;
  }
  const auto executable = executable_for(backend, std::move(expression));
  const std::vector<plan::Pass>& passes = executable->plan().passes;
  slots.resize(executable->plan().all_slots);
  SmallVector<std::size_t, 16> last_use(slots.size(), 0);
  for (std::size_t p = 0; p < passes.size(); ++p) {
    for (const int input : passes[p].inputs) last_use[input] = p;
  }
  std::optional<Uninterrupted> whole;
  for (std::size_t p = 0; p < passes.size(); ++p) {
    Buffer& output = slots[passes[p].output];
    if (state == Destination::kInUse && passes[p].output == 0 && !whole) whole.emplace();
    if (!output.is_placed()) output = backend.allocate(passes[p].bytes());
    executable->run_pass(p, slots);
    for (const int input : passes[p].inputs) {
      if (last_use[input] == p && input >= executable->plan().slots) slots[input] = {};
    }
  }
}

void forget_executables() { Executables::clear(); }

}  // namespace plica
