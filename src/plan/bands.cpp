#include "plan/bands.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "base/cache_line.h"
#include "base/checked.h"

namespace plica::plan {
namespace {

constexpr std::size_t kMostPasses = 32;
// In bands. A band holds at least one row, and a longer one would not stay in the cache.
constexpr Index kLongestRow = 8;
// A band may visit this many times the elements that it keeps in the cache.
constexpr Index kMostRepeats = 16;
// A band that cuts the source into shorter runs reads it slowly.
constexpr Index kShortestRunBytes = 2048;

// The one box of a pass. Its first axis is the destination's outermost.
struct Loop {
  Box* box;
  Program* program;
};

std::optional<Loop> loop_of(Pass& pass) {
  std::optional<Loop> loop;
  if (auto* reduction = std::get_if<Reduction>(&pass.work);
      reduction != nullptr && !reduction->accumulates) {
    loop = {&reduction->box, &reduction->program};
  }
  if (auto* regions = std::get_if<Regions>(&pass.work);
      regions != nullptr && regions->size() == 1 && regions->front().parts.size() == 1) {
    Part& part = regions->front().parts[0];
    loop = {&part.box, &part.program};
  }
  // A reduction may write only a part of its output.
  const bool has_rows = loop && pass.size > 1 && loop->box->distinct(kDestination) == pass.size &&
                        loop->box->maps[kDestination].strides[0] > 0;
  return has_rows ? loop : std::nullopt;
}

// Whether each index of the first axis stays within its own equal share of `bytes`.
bool keeps_to_rows(const Box& box, const AffineMap& map, Index bytes) {
  Range reach{map.offset, map.offset};
  for (std::size_t i = 1; i < box.sizes.size(); ++i) {
    (map.strides[i] < 0 ? reach.begin : reach.end) += (box.sizes[i] - 1) * map.strides[i];
  }
  return map.strides[0] * box.sizes[0] == bytes && reach.begin >= 0 && reach.end < map.strides[0];
}

bool reads_long_runs(const AffineMap& map, Index indices) {
  const Index stride = std::abs(map.strides[0]);
  return stride == 0 || stride * indices >= kShortestRunBytes ||
         std::ranges::all_of(map.strides, [&](Index other) { return std::abs(other) <= stride; });
}

struct Cut {
  Index rows;
  Index per_band;
};

std::optional<Cut> cut_for(std::span<Pass> passes, std::span<const Loop> loops,
                           const Limits& limits) {
  Index rows = 0;
  Index volume = 0;
  for (const Loop& loop : loops) {
    rows = std::gcd(rows, loop.box->sizes[0]);
    // Only distinct elements fill the cache, but repeats count too, as a band is one thread's task.
    volume = std::max(volume, loop.box->volume() / kMostRepeats);
    for (std::size_t t = 0; t < loop.box->maps.size(); ++t) {
      if (loop.box->maps[t].strides[0] != 0) volume = std::max(volume, loop.box->distinct(t));
    }
  }
  const Cut cut{rows, std::max<Index>(limits.band / (volume / rows), 1)};
  if (volume / rows > kLongestRow * limits.band || rows / cut.per_band < limits.fewest_bands)
    return std::nullopt;

  std::map<int, Index> scratch;
  for (std::size_t p = 0; p < passes.size(); ++p) {
    const auto [box, program] = loops[p];
    for (std::size_t i = 0; i < program->reads.size(); ++i) {
      const AffineMap& map = box->maps[kFirstRead + i];
      const auto found = scratch.find(program->reads[i].slot);
      if (found != scratch.end() ? !keeps_to_rows(*box, map, found->second)
                                 : !reads_long_runs(map, box->sizes[0] / rows * cut.per_band)) {
        return std::nullopt;
      }
    }
    const bool is_last = p + 1 == passes.size();
    if (!is_last && !keeps_to_rows(*box, box->maps[kDestination], passes[p].bytes()))
      return std::nullopt;
    scratch[passes[p].output] = passes[p].bytes();
  }
  return cut;
}

bool fits(std::span<const Pass> passes, Cut cut, const Limits& limits) {
  Index scratch = 0;
  std::set<int> inputs;
  for (std::size_t p = passes.size(); p-- > 0;) {
    inputs.insert(passes[p].inputs.begin(), passes[p].inputs.end());
    if (p + 1 == passes.size()) continue;
    inputs.erase(passes[p].output);
    scratch += round_up(passes[p].bytes() / cut.rows * cut.per_band, kCacheLine);
  }
  return scratch <= limits.band_scratch && inputs.size() <= 2 * limits.reads;
}

// The passes for a band of `count` out of `rows`.
std::vector<Pass> shortened(std::span<const Pass> whole, Index rows, Index count) {
  std::vector<Pass> passes(whole.begin(), whole.end());
  for (Pass& pass : passes) {
    pass.size = pass.size / rows * count;
    if (auto* const reduction = std::get_if<Reduction>(&pass.work)) {
      reduction->box.sizes[0] = reduction->box.sizes[0] / rows * count;
    } else {
      Region& region = std::get<Regions>(pass.work)[0];
      region.parts[0].box.sizes[0] = region.box.sizes[0] = region.box.sizes[0] / rows * count;
    }
  }
  return passes;
}

Pass banded(std::span<Pass> passes, std::span<const Loop> loops, Cut cut) {
  Pass result{passes.back().output, passes.back().size, passes.back().itemsize, {}, {}};
  Bands bands;
  std::map<int, int> scratch;
  for (std::size_t p = 0; p < passes.size(); ++p) {
    const Box& box = *loops[p].box;
    const auto add_slot = [&](int slot, const AffineMap& map, Index place) {
      bands.slots.push_back(
          {slot, map.strides[0] * (box.sizes[0] / cut.rows) * cut.per_band, place});
      return static_cast<int>(bands.slots.size()) - 1;
    };
    for (std::size_t i = 0; i < loops[p].program->reads.size(); ++i) {
      int& slot = loops[p].program->reads[i].slot;
      if (!scratch.contains(slot)) result.inputs.push_back(slot);
      slot = scratch.contains(slot) ? scratch[slot] : add_slot(slot, box.maps[kFirstRead + i], -1);
    }
    const bool is_last = p + 1 == passes.size();
    int& output = passes[p].output;
    const int place = add_slot(output, box.maps[kDestination], is_last ? -1 : bands.scratch_bytes);
    scratch[std::exchange(output, place)] = place;
    if (!is_last) bands.scratch_bytes += round_up(bands.slots.back().advance, kCacheLine);
  }
  bands.count = ceil_div(cut.rows, cut.per_band);
  bands.passes = shortened(passes, cut.rows, cut.per_band);
  if (const Index rest = cut.rows % cut.per_band) bands.last = shortened(passes, cut.rows, rest);
  result.work = std::move(bands);
  return result;
}

}  // namespace

bool form_bands(Plan& plan, const Limits& limits) {
  std::vector<Pass>& passes = plan.passes;
  std::vector<Loop> loops;
  for (std::size_t p = passes.size(); limits.band > 0 && p-- > 0 && loops.size() < kMostPasses;) {
    const std::optional<Loop> loop = loop_of(passes[p]);
    if (!loop || (!loops.empty() && passes[p].output < plan.results)) break;
    loops.insert(loops.begin(), *loop);
  }
  for (std::size_t count = loops.size(); count > 1; --count) {
    const std::span<Pass> last = std::span(passes).last(count);
    const std::span<const Loop> theirs = std::span(loops).last(count);
    if (const std::optional<Cut> cut = cut_for(last, theirs, limits)) {
      // Fewer passes would fit, but only by handing a large result through memory.
      if (!fits(last, *cut, limits)) return false;
      Pass pass = banded(last, theirs, *cut);
      passes.resize(passes.size() - count);
      passes.push_back(std::move(pass));
      return true;
    }
  }
  return false;
}

}  // namespace plica::plan
