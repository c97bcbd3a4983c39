// A group is a grid of results by lanes. Each lane combines every so-many-th element of its result,
// and the lanes then combine in local memory, pair by pair.
#include <algorithm>
#include <bit>

#include "backend/gpu/families.h"
#include "backend/gpu/steps.h"
#include "backend/gpu/words.h"
#include "base/checked.h"

namespace plica::gpu {
namespace {

using plan::kDestination;
using plan::kFirstRead;

// So many neighbouring work-items read together.
constexpr Index kWarp = 32;
// A lane takes at least this many elements, if there are as many.
constexpr Index kShortestLane = 8;
// It starts a new sum after this many, which keeps the rounding error small.
constexpr Index kLongestSum = 64;

Index power_up_to(Index number) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(std::max<Index>(number, 1))));
}

// The box with only its kept or its folded axes, in the order of the main read.
Box axes_that_are(bool folded, Box box) {
  for (std::size_t i = box.sizes.size(); i-- > 0;) {
    if ((box.tracks[kDestination].strides[i] == 0) != folded) box.erase(i);
  }
  box.fuse_to_rows();
  return box;
}

}  // namespace

Launch launch_for(const plan::Fold& fold, const plan::Pass& pass, const Setting& setting) {
  Work work{fold.box, fold.program, setting};
  work.box.order_by(kFirstRead);
  const Box kept = axes_that_are(false, work.box);
  const Box folded = axes_that_are(true, work.box);
  const Index size = std::min<Index>(group_size_for(setting),
                                     power_up_to(setting.hardware.local_bytes / pass.itemsize / 2));
  const Axes fastest = axes_by_stride(work.box, kFirstRead);
  const bool along = !fastest.empty() && work.box.tracks[kDestination].strides[fastest[0]] == 0;
  const Index side_by_side = along ? 1 : std::min(kWarp, power_up_to(2 * kept.sizes.back() - 1));
  const Index lanes =
      std::min(power_up_to(size / side_by_side), power_up_to(folded.volume() / kShortestLane));
  const Index results = size / lanes;

  KernelText text(static_cast<int>(size), largest_number(work.box));
  const std::string type = bits_type(pass.itemsize);
  const auto combine = [&](const std::string& a, const std::string& b) {
    return print_operation(text, fold.operation, fold.type, {a, b});
  };
  const Index apart = along ? 1 : results;
  text.line("const count lane = ITEM / {} % {};", apart, lanes);
  text.line("count flat = (count)GROUP * {} + ITEM / {} % {};", results, along ? lanes : 1,
            results);
  text.line("const int is_result = flat < (count){};", text.number("results", kept.volume()));
  text.line("const count length = is_result ? {} : 0;", text.number("elements", folded.volume()));
  text.line("if (!is_result) flat = 0;");
  text.unflatten("flat", kept.sizes, "x");
  std::vector<Stream> streams;
  for (std::size_t t = 0; t < kept.tracks.size(); ++t) {
    const Stream& stream = streams.emplace_back(work.declare(text, t, kept.tracks[t].offset));
    text.line("const index {}_at = {};", stream.name,
              text.offset("x", kept.tracks[t].strides, stream.name));
  }

  const std::string zero = pass.itemsize == 16 ? "pack128(0, 0, 0, 0)" : "0";
  text.line("{0} total = {1}, sum = {1};", type, zero);
  text.line("for (count first = lane; first < length; first += {}) {{", lanes * kLongestSum);
  text.line("const count end = min(length, first + {});", lanes * kLongestSum);
  text.line("for (count next = first; next < end; next += {}) {{", lanes);
  text.line("count rest = next;");
  text.unflatten("rest", folded.sizes, "j");
  std::vector<std::string> values;
  for (std::size_t t = kFirstRead; t < kept.tracks.size(); ++t) {
    const std::string offset =
        streams[t].name + "_at + " + text.offset("j", folded.tracks[t].strides, streams[t].name);
    values.push_back(
        text.variable(bits_type(work.itemsize(t)), streams[t].at(offset, work.itemsize(t))));
  }
  const std::string value = print_steps(text, fold.program, values);
  text.line("sum = next == first ? {} : {};", value, combine("sum", value));
  text.close();
  text.line("total = first == lane ? sum : {};", combine("total", "sum"));
  text.close();

  if (lanes > 1) text.line("SHARED {} totals[{}];", type, size);
  for (Index half = lanes / 2; half > 0; half /= 2) {
    text.line("if (lane >= {} && lane < {}) totals[ITEM] = total;", half, 2 * half);
    text.line("BARRIER();");
    text.line("if (lane < {}) {{", half);
    text.line("total = {};", combine("total", fmt::format("totals[ITEM + {}]", half * apart)));
    text.close();
  }
  text.line("if (is_result && lane == 0) {{");
  const std::string place = streams[kDestination].at("out_at", pass.itemsize);
  text.line("{} = {};", place, fold.accumulates ? combine(place, "total") : "total");
  text.close();
  return text.finish(ceil_div(kept.volume(), results), fmt::format("fold in {} lanes", lanes));
}

}  // namespace plica::gpu
