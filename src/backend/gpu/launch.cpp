// Decides which routines share a kernel.
#include "backend/gpu/launch.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "backend/gpu/codegen/frame.h"
#include "backend/gpu/tuning.h"
#include "base/checked.h"
#include "base/overloaded.h"

namespace plica::gpu {
namespace {

// A round writes about a megabyte, which stays in the cache until all its routines have had a turn.
constexpr Index kGroupsInRound = 256;
// Each adds to the time that compiling takes.
constexpr std::size_t kMostTogether = 8;

std::vector<Routine> routines_of(const plan::Region& region, const Setting& setting) {
  std::vector<Routine> routines;
  routines.reserve(region.parts.size());
  for (const plan::Part& part : region.parts) routines.push_back(routine_for(part, setting));
  return routines;
}

Launch alone(const Routine& routine, const Setting& setting) {
  Frame frame(setting);
  frame.run_all(routine, "GROUP");
  return frame.finish(routine.groups);
}

// The routines take turns, and each goes through its box at the same pace. Memory is written in
// whole sectors, so borders that came in a later launch would have to read theirs back.
Launch in_rounds(std::span<const Routine> routines, const Setting& setting) {
  Index groups = 0;
  for (const Routine& routine : routines) groups += routine.groups;
  const Index rounds = ceil_div(groups, kGroupsInRound - std::ssize(routines));
  Frame frame(setting);
  frame.line("const u64 cycle = GROUP / {};", kGroupsInRound);
  frame.line("const u32 place = GROUP % {};", kGroupsInRound);
  frame.line("int chosen = -1;");
  frame.line("u32 next = 0;");
  Index places = 0;
  std::string begin = "0";
  std::vector<std::vector<std::string>> phases;
  for (const Routine& routine : routines) {
    // In groups a round, with 32 bits after the point.
    const std::string pace = frame.number(ceil_div(routine.groups << 32, rounds), 8);
    const std::string end = frame.number(places += ceil_div(routine.groups, rounds), 4);
    frame.line("{}if (place < {}) {{", phases.empty() ? "" : "} else ", end);
    frame.line("next = (cycle * {} >> 32) + place - {};", pace, begin);
    frame.line("if (next < (cycle + 1) * {} >> 32) chosen = {};", pace, phases.size());
    phases.push_back(frame.admit(routine));
    begin = end;
  }
  frame.close();
  const std::size_t most = std::ranges::max(phases, {}, &std::vector<std::string>::size).size();
  for (std::size_t phase = 0; phase < most; ++phase) {
    if (phase > 0) frame.line("BARRIER();");
    const char* before = "";
    for (std::size_t i = 0; i < phases.size(); ++i) {
      if (phase >= phases[i].size()) continue;
      frame.line("{}if (chosen == {}) {{", std::exchange(before, "} else "), i);
      frame.run(phases[i][phase], "next");
    }
    frame.close();
  }
  return frame.finish((rounds - 1) * kGroupsInRound + places);
}

void add_region(const plan::Region& region, const Setting& setting, std::vector<Launch>& launches) {
  std::vector<Routine> routines = routines_of(region, setting);
  std::ranges::stable_sort(routines, std::greater(), &Routine::groups);
  std::size_t together = 0;
  if (region.box.volume() >= tuning().together_from &&
      routines[0].groups < kMostGroups / std::ssize(routines) / 2) {
    int bytes = 0;
    for (const Routine& routine : routines) {
      bytes += argument_bytes(routine) + 16;
      if (together == kMostTogether || bytes > setting.hardware.argument_bytes) break;
      ++together;
    }
  }
  if (together < 2) together = 0;
  if (together > 0) launches.push_back(in_rounds(std::span(routines).first(together), setting));
  for (const Routine& routine : std::span(routines).subspan(together)) {
    launches.push_back(alone(routine, setting));
  }
}

// Each group runs all the passes for one band.
Launch banded(const plan::Bands& bands, std::span<const plan::Pass> passes, Range which,
              const Setting& setting) {
  Frame frame(within(bands, passes.back(), setting));
  frame.line("const i64 band = {} + GROUP;", frame.number(which.begin, 8));
  for (const plan::Pass& pass : passes) {
    const Setting inner = within(bands, pass, setting);
    const auto* const reduction = std::get_if<plan::Reduction>(&pass.work);
    const Routine routine =
        reduction != nullptr ? routine_for(*reduction, pass, inner)
                             : routine_for(std::get<plan::Regions>(pass.work)[0].parts[0], inner);
    frame.line("for (i32 next = 0; next < {}; ++next) {{", frame.number(routine.groups, 4));
    frame.run_all(routine, "next");
    if (routine.local_bytes > 0) frame.line("BARRIER();");
    frame.line("}}");
    if (routine.local_bytes == 0 && &pass != &passes.back()) frame.line("BARRIER();");
  }
  return frame.finish(which.size());
}

}  // namespace

Setting within(const plan::Bands& bands, const plan::Pass& pass, Setting setting) {
  setting.hardware.local_bytes -= scratch_bytes(bands);
  setting.output = pass.output;
  setting.bands = &bands;
  return setting;
}

std::vector<Launch> launches_of(const plan::Pass& pass, const Setting& setting) {
  std::vector<Launch> launches;
  std::visit(Overloaded{
                 [&](const plan::Regions& regions) {
                   for (const plan::Region& region : regions) add_region(region, setting, launches);
                 },
                 [&](const plan::Bands& bands) {
                   const Index whole = bands.count - (bands.last.empty() ? 0 : 1);
                   launches.push_back(banded(bands, bands.passes, {0, whole}, setting));
                   if (bands.last.empty()) return;
                   launches.push_back(banded(bands, bands.last, {whole, whole + 1}, setting));
                 },
                 [&](const auto& work) {
                   launches.push_back(alone(routine_for(work, pass, setting), setting));
                 },
             },
             pass.work);
  return launches;
}

}  // namespace plica::gpu
