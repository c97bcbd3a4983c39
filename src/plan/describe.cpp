#include "plan/describe.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace plica::plan {
namespace {

constexpr Index kMostBoxesShown = 16;

// Strides are shown in elements, as everywhere else that users see them.
std::string map_text(const AffineMap& map, int itemsize) {
  Strides strides = map.strides;
  for (Index& stride : strides) stride /= itemsize;
  const Index offset = map.offset / itemsize;
  return to_string(strides) + (offset == 0 ? "" : fmt::format("{:+}", offset));
}

// A repeated element is read once.
Index bytes_read(const Box& box, const Program& program) {
  Index total = 0;
  for (std::size_t r = 0; r < program.reads.size(); ++r) {
    total += box.distinct(kFirstRead + r) * program.reads[r].itemsize;
  }
  return total;
}

class Writer {
 public:
  Writer(const Plan& plan, const Annotator& backend, const Bands* bands = nullptr)
      : plan_(plan), backend_(backend), bands_(bands), indent_(bands != nullptr ? "  " : "") {}

  std::string passes_text(const std::vector<Pass>& passes) const {
    std::string text;
    for (std::size_t p = 0; p < passes.size(); ++p) {
      const Pass& pass = passes[p];
      const auto [what, details] =
          std::visit([&](const auto& work) { return text_of(work, pass); }, pass.work);
      text += fmt::format("{}pass {}: {}, writes {} to {}, {}\n{}", indent_, p + 1, what,
                          byte_count(pass.bytes()), slot_name(pass.output), backend_.on_pass(pass),
                          details);
    }
    return text;
  }

 private:
  using Text = std::pair<std::string, std::string>;  // For the line of the pass, and below it.

  std::string slot_name(int slot) const {
    if (bands_ != nullptr) slot = bands_->slots[slot].slot;
    if (slot >= plan_.slots) return fmt::format("scratch {}", slot - plan_.slots + 1);
    if (slot >= plan_.results) return fmt::format("input {}", slot - plan_.results + 1);
    return plan_.results == 1 ? "output" : fmt::format("output {}", slot + 1);
  }

  std::string box_text(const Box& box, const Program& program, int itemsize) const {
    return fmt::format("box {} to {} from {}", to_string(box.sizes),
                       map_text(box.maps[kDestination], itemsize),
                       program_text(program, std::span(box.maps).subspan(kFirstRead)));
  }

  // There is a map for each read that has a slot.
  std::string program_text(const Program& program, std::span<const AffineMap> maps) const {
    std::size_t next = 0;
    std::string text = joined(program.reads, " and ", [&](const Read& read) -> std::string {
      if (read.slot == kNoSlot) return "its result";
      const AffineMap& map = maps[next++];
      return read.constant ? "a constant"
                           : slot_name(read.slot) + " " + map_text(map, read.itemsize);
    });
    for (const Step& step : program.steps) {
      text += step.operation == Operation::cast
                  ? fmt::format(", cast {} to {}", name(step.from), name(step.to))
                  : fmt::format(", {}", definition(step.operation).name);
    }
    return text;
  }

  Text text_of(const Regions& regions, const Pass& pass) const {
    std::string text;
    Index boxes = 0;
    Index read = 0;
    for (std::size_t r = 0; r < regions.size(); ++r) {
      const Region& region = regions[r];
      if (boxes < kMostBoxesShown) {
        text += fmt::format("{}  region {}: {}\n", indent_, to_string(region.box.sizes),
                            backend_.on_region(pass, r));
      }
      for (std::size_t i = 0; i < region.parts.size(); ++i) {
        const Part& part = region.parts[i];
        read += bytes_read(part.box, part.program);
        if (++boxes > kMostBoxesShown) continue;
        text += fmt::format("{0}    {1}\n{0}      kernel: {2}\n", indent_,
                            box_text(part.box, part.program, pass.itemsize),
                            backend_.on_part(pass, r, i));
      }
    }
    if (boxes > kMostBoxesShown) text += fmt::format("  and {} more\n", boxes - kMostBoxesShown);
    return {fmt::format("{}, reads {}", counted(boxes, "box", "boxes"), byte_count(read)), text};
  }

  static Text text_of(const Gather& /*gather*/, const Pass& /*pass*/) {
    return {"too many boxes, reads each element once", "  kernel: gather of affine runs\n"};
  }

  Text text_of(const Reduction& reduction, const Pass& pass) const {
    return {fmt::format(
                "{} by {}, reads {}", reduction.accumulates ? "goes on reducing" : "reduces",
                reduction.reducer.name(), byte_count(bytes_read(reduction.box, reduction.program))),
            fmt::format("{}    {}\n", indent_,
                        box_text(reduction.box, reduction.program, pass.itemsize))};
  }

  Text text_of(const Call& call, const Pass& pass) const {
    const Primitive& primitive = *call.primitive;
    if (!primitive.fuses()) {
      const auto name = [&](int slot) { return slot_name(slot); };
      return {fmt::format("{} of {}", primitive.name(), joined(pass.inputs, " and ", name)), ""};
    }
    const Box& box = call.box;
    std::string text = fmt::format("    box {} to {}\n", to_string(box.sizes),
                                   map_text(box.maps[kDestination], pass.itemsize));
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      text += fmt::format("      operand {}: {}\n", i + 1,
                          program_text(call.operands[i], call.maps_of(i)));
    }
    if (!call.epilogue.steps.empty()) {
      const auto maps = std::span(box.maps).subspan(call.first_map(call.operands.size()));
      text += fmt::format("      epilogue: {}\n", program_text(call.epilogue, maps));
    }
    return {fmt::format("{} with {}", primitive.name(), primitive.describe(call)),
            text + fmt::format("      kernel: {}\n", backend_.on_call(pass))};
  }

  Text text_of(const Bands& bands, const Pass& /*pass*/) const {
    return {fmt::format("{}, each with {} of scratch memory", counted(bands.count, "band", "bands"),
                        byte_count(bands.scratch_bytes)),
            Writer(plan_, backend_, &bands).passes_text(bands.passes)};
  }

  const Plan& plan_;
  const Annotator& backend_;
  const Bands* bands_;
  std::string indent_;
};

}  // namespace

std::string describe(const Plan& plan, const Annotator& backend) {
  const auto is_scratch = [&](const Pass& pass) { return pass.output >= plan.slots; };
  std::string text = "plan: " + counted(std::ssize(plan.passes), "pass", "passes");
  text += std::ranges::any_of(plan.passes, is_scratch) ? ", through scratch memory" : "";
  text += backend.on_plan() + "\n";
  return text + Writer(plan, backend).passes_text(plan.passes);
}

}  // namespace plica::plan
