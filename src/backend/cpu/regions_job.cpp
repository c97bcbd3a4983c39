// The units of regions are the bytes of their tiles. A tile belongs to the share in which it
// starts.
#include <algorithm>

#include "backend/cpu/job.h"
#include "backend/cpu/tiled_region.h"
#include "base/checked.h"

namespace plica::cpu {
namespace {

class RegionsJob final : public Job {
 public:
  RegionsJob(const plan::Regions& regions, const plan::Pass& planned, bool large) : Job(planned) {
    streams = large;
    regions_.reserve(regions.size());
    for (const plan::Region& region : regions) {
      const TiledRegion& tiled = regions_.emplace_back(region, streams, tuning());
      starts_.push_back(units);
      units = checked_add("copy", units, checked_mul("copy", tiled.tiles(), tiled.tile_bytes()));
      scratch_bytes = std::max(scratch_bytes, tiled.scratch_bytes());
      for (const plan::Part& part : region.parts) cost += cost_of(part.program, part.box.volume());
    }
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* scratch,
           Flow& flow) const override {
    std::size_t r = std::ranges::upper_bound(starts_, share.begin) - starts_.begin() - 1;
    for (; r < regions_.size() && starts_[r] < share.end; ++r) {
      const TiledRegion& region = regions_[r];
      const auto tile_at = [&](Index unit) {
        return std::clamp<Index>(ceil_div(unit - starts_[r], region.tile_bytes()), 0,
                                 region.tiles());
      };
      const Range tiles{tile_at(share.begin), tile_at(share.end)};
      if (tiles.size() > 0) region.run(tiles, slots, slots[pass.output].host(), scratch, flow);
    }
  }

  std::string describe_region(std::size_t region) const override {
    return regions_[region].describe();
  }
  std::string describe_part(std::size_t region, std::size_t part) const override {
    return regions_[region].describe_part(part);
  }

 private:
  std::vector<TiledRegion> regions_;
  std::vector<Index> starts_;
};

}  // namespace

std::unique_ptr<Job> job_for(const plan::Regions& regions, const plan::Pass& pass, bool large) {
  return std::make_unique<RegionsJob>(regions, pass, large);
}

}  // namespace plica::cpu
