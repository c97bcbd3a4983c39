// Scans, in which a work-item takes a line, and picks, in which it takes an element.
#include <limits>
#include <utility>

#include "backend/gpu/routine_text.h"
#include "backend/gpu/steps.h"
#include "backend/gpu/words.h"

namespace plica::gpu {
namespace {

// Their boxes count elements, and a pick goes beyond its box.
RoutineText wide_text(const Setting& setting) {
  return {setting, std::numeric_limits<Index>::max()};
}

std::string declare_place(RoutineText& text, const Stream& stream, const Track& track,
                          Index itemsize) {
  const Track bytes = track.times(itemsize);
  const std::string first = text.number(stream.name + "_first", bytes.offset);
  text.line("index {}_at = {} + {};", stream.name, first,
            text.offset("x", bytes.strides, stream.name));
  return stream.at(stream.name + "_at", itemsize);
}

// The work-item's element of the output, and of the pass's first input.
std::pair<std::string, std::string> declare_ends(RoutineText& text, const Box& box,
                                                 const plan::Pass& pass) {
  return {declare_place(text, text.output(pass.output, 0), box.tracks[0], pass.itemsize),
          declare_place(text, text.input("in", {pass.inputs[0], pass.itemsize}, 0), box.tracks[1],
                        pass.itemsize)};
}

}  // namespace

Routine routine_for(const plan::Scanned& scan, const plan::Pass& pass, const Setting& setting) {
  Box lines = scan.box;
  lines.erase(lines.sizes.size() - 1);
  lines.fuse_to_rows();
  RoutineText text = wide_text(setting);
  const Index groups = text.one_item_each(lines.sizes);
  const auto [to, from] = declare_ends(text, lines, pass);
  text.line("{} total = {};", bits_type(pass.itemsize), from);
  text.line("{} = total;", to);
  text.line("for (index i = 1; i < {}; ++i) {{", text.number("length", scan.box.sizes.back()));
  text.line("out_at += {};",
            text.number("out_step", scan.box.tracks[0].strides.back() * pass.itemsize));
  text.line("in_at += {};",
            text.number("in_step", scan.box.tracks[1].strides.back() * pass.itemsize));
  text.line("{} = total = {};", to,
            print_operation(text, scan.operation, scan.type, {"total", from}));
  text.close();
  return text.finish(groups, "scan");
}

Routine routine_for(const plan::Picked& pick, const plan::Pass& pass, const Setting& setting) {
  Box box = pick.box;
  box.fuse_to_rows();
  RoutineText text = wide_text(setting);
  const Index groups = text.one_item_each(box.sizes);
  const auto [to, from] = declare_ends(text, box, pass);
  const std::string index =
      declare_place(text, text.input("indices", {pass.inputs[1], 8}, 0), box.tracks[2], 8);
  text.line("in_at += (index){} * {};", index, text.number("in_step", pick.step * pass.itemsize));
  text.line("{} = {};", to, from);
  return text.finish(groups, "pick");
}

}  // namespace plica::gpu
