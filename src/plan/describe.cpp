#include "plan/describe.h"

#include <fmt/core.h>

#include "base/text.h"

namespace plica::plan {
namespace {

constexpr Index kMostBoxesShown = 16;

std::string slot_name(const Plan& plan, int slot) {
  if (slot >= plan.slots) return fmt::format("scratch {}", slot - plan.slots + 1);
  return slot == plan.passes.back().output ? "output" : fmt::format("input {}", slot);
}

// Strides are shown in elements, as everywhere else that users see them.
std::string track_text(const Track& track, int itemsize) {
  Strides strides = track.strides;
  for (Index& stride : strides) stride /= itemsize;
  const Index offset = track.offset / itemsize;
  return to_string(strides) + (offset == 0 ? "" : fmt::format("{:+}", offset));
}

std::string part_text(const Plan& plan, const Pass& pass, const Part& part) {
  std::string text = fmt::format("box {} to {}", to_string(part.box.sizes),
                                 track_text(part.box.tracks[kDestination], pass.itemsize));
  for (std::size_t i = 0; i < part.program.reads.size(); ++i) {
    const Read& read = part.program.reads[i];
    text += fmt::format(" from {} {}", slot_name(plan, read.slot),
                        track_text(part.box.tracks[kFirstRead + i], read.itemsize));
  }
  for (const Step& step : part.program.steps) {
    text += fmt::format(", cast {} to {}", name(step.from), name(step.to));
  }
  return text;
}

// A repeated element is read once.
Index bytes_read(const Part& part) {
  Index total = 0;
  for (std::size_t r = 0; r < part.program.reads.size(); ++r) {
    Index bytes = part.program.reads[r].itemsize;
    for (std::size_t i = 0; i < part.box.sizes.size(); ++i) {
      if (part.box.tracks[kFirstRead + r].strides[i] != 0) bytes *= part.box.sizes[i];
    }
    total += bytes;
  }
  return total;
}

std::string pass_text(const Plan& plan, std::size_t p, const Annotator& backend) {
  const Pass& pass = plan.passes[p];
  const std::string writes = fmt::format("writes {} to {}, {}", byte_count(pass.bytes()),
                                         slot_name(plan, pass.output), backend.on_pass(p));
  if (pass.gather) {
    return fmt::format(
        "pass {}: too many boxes, reads each element once, {}\n  kernel: gather of affine runs\n",
        p + 1, writes);
  }
  std::string text;
  Index boxes = 0;
  Index read = 0;
  for (std::size_t r = 0; r < pass.regions.size(); ++r) {
    const Region& region = pass.regions[r];
    if (boxes < kMostBoxesShown) {
      text +=
          fmt::format("  region {}: {}\n", to_string(region.box.sizes), backend.on_region(p, r));
    }
    for (std::size_t i = 0; i < region.parts.size(); ++i) {
      read += bytes_read(region.parts[i]);
      if (++boxes > kMostBoxesShown) continue;
      text += fmt::format("    {}\n      kernel: {}\n", part_text(plan, pass, region.parts[i]),
                          backend.on_part(p, r, i));
    }
  }
  if (boxes > kMostBoxesShown) text += fmt::format("  and {} more\n", boxes - kMostBoxesShown);
  return fmt::format("pass {}: {}, reads {}, {}\n{}", p + 1, counted(boxes, "box", "boxes"),
                     byte_count(read), writes, text);
}

}  // namespace

std::string describe(const Plan& plan, const Annotator& backend) {
  std::string text = "plan: " + counted(std::ssize(plan.passes), "pass", "passes");
  text += plan.passes.size() > 1 ? ", through scratch memory\n" : "\n";
  for (std::size_t p = 0; p < plan.passes.size(); ++p) text += pass_text(plan, p, backend);
  return text;
}

}  // namespace plica::plan
