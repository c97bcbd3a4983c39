#include "plan/traffic.h"

#include <algorithm>

#include "base/cache_line.h"

namespace plica::plan {
namespace {

double touched(Box box, std::size_t map, int itemsize) {
  box.order_by(map);
  Index run = itemsize;
  double runs = 1;
  for (std::size_t i = box.sizes.size(); i-- > 0;) {
    const Index stride = box.maps[map].strides[i];
    if (stride - run < kCacheLine) {
      run += (box.sizes[i] - 1) * stride;
    } else {
      runs *= static_cast<double>(box.sizes[i]);
    }
  }
  return runs * static_cast<double>(std::max(run, kCacheLine));
}

}  // namespace

double traffic_of(const std::vector<Region>& regions, int itemsize) {
  double bytes = 0;
  for (const Region& region : regions) {
    bytes += touched(region.box, kDestination, itemsize);
    for (const Part& part : region.parts) {
      for (std::size_t i = 0; i < part.program.reads.size(); ++i) {
        bytes += touched(part.box, kFirstRead + i, part.program.reads[i].itemsize);
      }
    }
  }
  return bytes;
}

}  // namespace plica::plan
