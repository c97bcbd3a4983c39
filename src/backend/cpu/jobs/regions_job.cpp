// The units of regions are the bytes of their tiles. A tile belongs to the share in which it
// starts.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "backend/cpu/jobs/job.h"
#include "backend/cpu/jobs/joined_parts.h"
#include "backend/cpu/jobs/tile_shape.h"
#include "backend/cpu/jobs/tiled_region.h"
#include "base/checked.h"

namespace plica::cpu {
namespace {

// The ways in which a region can run, which all have the same tiles.
class Tilings {
 public:
  Tilings(const plan::Region& region, bool large)
      : Tilings(region, choose_tile(region, main_read(region), large, tuning()), large) {}

  // Only a run knows whether its output starts a cache line.
  const TiledRegion& best(bool is_aligned = true) const {
    return is_aligned && direct_ ? *direct_ : joined_ ? *joined_ : plain;
  }

  TiledRegion plain;

 private:
  Tilings(const plan::Region& region, const Shape& tile, bool large)
      : plain(region, tile, large ? Stores::kStreamed : Stores::kCached) {
    const auto join = [&](std::optional<TiledRegion>& way, Stores stores) {
      if (!way.emplace(*whole_, tile, stores, &region).can_join()) way.reset();
    };
    if (std::optional<plan::Region> whole = joined(region, tile)) {
      whole_ = std::make_unique<plan::Region>(std::move(*whole));
      join(joined_, large ? Stores::kStreamed : Stores::kCached);
    }
    if (!large || !plain.is_staged()) return;
    if (joined_) {
      join(direct_, Stores::kDirect);
    } else {
      direct_.emplace(region, tile, Stores::kDirect);
    }
    if (direct_ && !direct_->streams_directly()) direct_.reset();
  }

  std::unique_ptr<plan::Region> whole_;
  std::optional<TiledRegion> joined_;
  std::optional<TiledRegion> direct_;
};

class RegionsJob final : public Job {
 public:
  RegionsJob(const plan::Regions& regions, const plan::Pass& planned, bool large) : Job(planned) {
    streams = large;
    pieces = 0;
    regions_.reserve(regions.size());
    for (const plan::Region& region : regions) {
      const TiledRegion& tiled = regions_.emplace_back(region, large).plain;
      starts_.push_back(units);
      units = checked_add("copy", units, checked_mul("copy", tiled.tiles(), tiled.tile_bytes()));
      pieces += tiled.tiles();
      scratch_bytes = std::max(scratch_bytes, regions_.back().best(false).scratch_bytes());
      for (const plan::Part& part : region.parts) cost += cost_of(part.program, part.box.volume());
    }
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* scratch,
           Flow& flow) const override {
    std::byte* const output = slots[pass.output].host();
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(output) % kCacheLine == 0;
    for_each_region(share, [&](const Tilings& region, Range tiles) {
      region.best(is_aligned).run(tiles, slots, output, scratch, flow);
    });
  }

  bool find_accesses(Range share, std::vector<Access>& accesses) const override {
    for_each_region(share, [&](const Tilings& region, Range tiles) {
      region.plain.find_accesses(tiles, pass.output, accesses);
    });
    return true;
  }

  std::string describe_region(std::size_t region) const override {
    return regions_[region].best().describe();
  }
  std::string describe_part(std::size_t region, std::size_t part) const override {
    return regions_[region].best().describe_part(part);
  }

 private:
  template <class Visit>
  void for_each_region(Range share, const Visit& visit) const {
    std::size_t r = std::ranges::upper_bound(starts_, share.begin) - starts_.begin() - 1;
    for (; r < regions_.size() && starts_[r] < share.end; ++r) {
      const TiledRegion& region = regions_[r].plain;
      const auto tile_at = [&](Index unit) {
        return std::clamp<Index>(ceil_div(unit - starts_[r], region.tile_bytes()), 0,
                                 region.tiles());
      };
      const Range tiles{tile_at(share.begin), tile_at(share.end)};
      if (tiles.size() > 0) visit(regions_[r], tiles);
    }
  }

  std::vector<Tilings> regions_;
  std::vector<Index> starts_;
};

}  // namespace

std::unique_ptr<Job> job_for(const plan::Regions& regions, const plan::Pass& pass, bool large) {
  return std::make_unique<RegionsJob>(regions, pass, large);
}

}  // namespace plica::cpu
