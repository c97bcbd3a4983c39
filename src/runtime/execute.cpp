#include "runtime/execute.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <string>
#include <utility>

#include "base/cache.h"
#include "base/thread_state.h"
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

struct Recent {
  plan::Key key;
  // It has a count of owners of its own, which no other thread writes.
  std::shared_ptr<const Executable> executable;
  Index generation = 0;
};

// Recent plans are valid until this grows.
std::atomic<Index> generation = 1;

constexpr std::size_t kRecentPlans = 32;
// Planning again costs little beside the work of a longer key's nodes.
constexpr std::size_t kLongestRecentKey = 1 << 16;

struct RecentPlans {
  std::array<Recent, kRecentPlans> plans;
  std::size_t next = 0;
};

}  // namespace

std::shared_ptr<const Executable> recent_executable(const plan::Key& key) {
  const RecentPlans& recent = ThreadState<RecentPlans>::get();
  for (std::size_t age = 1; age <= kRecentPlans; ++age) {
    const Recent& each = recent.plans[(recent.next - age) % kRecentPlans];
    if (each.key == key && each.generation == generation) return each.executable;
  }
  return nullptr;
}

std::shared_ptr<const Executable> executable_for(Backend& backend, const plan::Key& key,
                                                 plan::Expression expression) {
  std::shared_ptr<const Executable> executable = Executables::find(key.bytes());
  if (!executable) {
    const std::size_t nodes = expression.nodes.size();
    executable = backend.compile(plan::make_plan(std::move(expression), backend.limits()));
    Executables::add(std::string(key.bytes()), executable, nodes + weight_of(executable->plan()));
  }
  RecentPlans& recent = ThreadState<RecentPlans>::get();
  if (key.bytes().size() <= kLongestRecentKey) {
    const auto owner = std::make_shared<std::shared_ptr<const Executable>>(executable);
    recent.plans[recent.next++ % kRecentPlans] = {key, {owner, executable.get()}, generation};
  }
  return executable;
}

void execute(Backend& backend, const Executable& executable, std::vector<Buffer>& slots,
             Destination state) {
  const plan::Plan& plan = executable.plan();
  slots.resize(plan.all_slots);
  if (state == Destination::kFresh && executable.run_together(slots)) return;
  SmallVector<std::size_t, 64> last_use(slots.size(), 0);
  for (std::size_t p = 0; p < plan.passes.size(); ++p) {
    for (const int input : plan.passes[p].inputs) last_use[input] = p;
  }
  std::optional<Uninterrupted> whole;
  for (std::size_t p = 0; p < plan.passes.size(); ++p) {
    const plan::Pass& pass = plan.passes[p];
    if (state == Destination::kInUse && pass.output == 0 && !whole) whole.emplace();
    if (!slots[pass.output].is_placed()) slots[pass.output] = backend.allocate(pass.bytes());
    executable.run_pass(p, slots);
    for (const int input : pass.inputs) {
      if (last_use[input] == p && input >= plan.slots) slots[input] = {};
    }
  }
}

void execute_in_blocks(Backend& host, plan::Expression expression, std::vector<Buffer>& slots,
                       Destination state) {
  std::optional<Uninterrupted> whole;
  if (state == Destination::kInUse) whole.emplace();
  Workspace workspace(kDefaultMemory, {}, 0, nullptr);
  PlanStream(host, std::move(expression), slots, workspace).next();
}

void forget_executables() {
  Executables::clear();
  ++generation;
  ThreadState<RecentPlans>::get() = {};
}

}  // namespace plica
