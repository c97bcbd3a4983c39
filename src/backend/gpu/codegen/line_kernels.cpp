// Scans, in which a work-item takes a line, and takes, in which it takes an element.
#include <limits>
#include <utility>

#include "backend/gpu/codegen/calls.h"
#include "backend/gpu/codegen/steps.h"
#include "backend/gpu/codegen/words.h"

namespace plica::gpu {
namespace {

// A take reads beyond its box.
RoutineText wide_text(const Setting& setting) {
  return {setting, std::numeric_limits<Index>::max()};
}

std::string declare_place(RoutineText& text, const Stream& stream, const AffineMap& bytes,
                          Index itemsize) {
  const std::string first = text.number(stream.name + "_first", bytes.offset);
  text.line("index {}_at = {} + {};", stream.name, first,
            text.offset("x", bytes.strides, stream.name));
  return stream.at(stream.name + "_at", itemsize);
}

// The work-item's element of the output, and of the pass's first input.
std::pair<std::string, std::string> declare_ends(RoutineText& text, const Box& box,
                                                 const plan::Pass& pass) {
  return {declare_place(text, text.output(pass.output, 0), box.maps[0], pass.itemsize),
          declare_place(text, text.input("in", {pass.inputs[0], pass.itemsize}, 0), box.maps[1],
                        pass.itemsize)};
}

}  // namespace

Routine routine_for(const ScanPrimitive& scan, const plan::Call& call, const plan::Pass& pass,
                    const Setting& setting) {
  const Box& box = call.box;
  Box lines = box;
  lines.erase(lines.sizes.size() - 1);
  lines.fuse_to_rows();
  RoutineText text = wide_text(setting);
  const Index groups = text.one_item_each(lines.sizes);
  const auto [to, from] = declare_ends(text, lines, pass);
  text.line("{} total = {};", bits_type(pass.itemsize), from);
  std::string start;
  if (pass.inputs.size() > 1) {
    const Stream starts = text.input("starts", {pass.inputs[1], pass.itemsize}, 0);
    start = text.variable(bits_type(pass.itemsize),
                          declare_place(text, starts, lines.maps[2], pass.itemsize));
  }
  const auto write = [&, place = to] {
    text.line("{} = {};", place,
              start.empty() ? "total"
                            : print_operation(text, scan.operation, scan.type, {start, "total"}));
  };
  write();
  text.line("for (index i = 1; i < {}; ++i) {{", text.number("length", box.sizes.back()));
  text.line("out_at += {};", text.number("out_step", box.maps[0].strides.back()));
  text.line("in_at += {};", text.number("in_step", box.maps[1].strides.back()));
  text.line("total = {};", print_operation(text, scan.operation, scan.type, {"total", from}));
  write();
  text.close();
  return text.finish(groups, "scan");
}

Routine routine_for(const TakePrimitive& take, const plan::Call& call, const plan::Pass& pass,
                    const Setting& setting) {
  Box box = call.box;
  box.fuse_to_rows();
  RoutineText text = wide_text(setting);
  const Index groups = text.one_item_each(box.sizes);
  const auto [to, from] = declare_ends(text, box, pass);
  const std::string index =
      declare_place(text, text.input("indices", {pass.inputs[1], 8}, 0), box.maps[2], 8);
  text.line("in_at += (index){} * {};", index, text.number("in_step", take.step));
  text.line("{} = {};", to, from);
  return text.finish(groups, "take");
}

}  // namespace plica::gpu
