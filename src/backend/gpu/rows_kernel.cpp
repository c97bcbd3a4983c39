#include <cstdlib>

#include "backend/gpu/families.h"
#include "backend/gpu/words.h"
#include "base/checked.h"

namespace plica::gpu {

using plan::kDestination;
using plan::kFirstRead;

// All loads come before the first store, so that they wait for memory together.
Launch rows_kernel(const Work& work, Index cell, int turns) {
  Box cells = work.box;
  cells.factor(cells.sizes.size() - 1, cell);
  const Box whole = cells;
  cells.erase(cells.sizes.size() - 1);
  const int group_size = group_size_for(work.setting);
  KernelText text(group_size, largest_number(whole));
  const Stream out = work.declare(text, kDestination, cells.tracks[kDestination].offset);

  const std::string each_turn =
      fmt::format("UNROLL for (int turn = 0; turn < {}; ++turn) {{", turns);
  text.line("const count first = (count)GROUP * {} + ITEM;", group_size * turns);
  text.line("index out_at[{}];", turns);
  for (std::size_t t = kFirstRead; t < cells.tracks.size(); ++t) {
    text.line("{} {}_cell[{}][{}];", bits_type(work.itemsize(t)), stream_name(t), turns, cell);
  }
  text.line("{}", each_turn);
  text.line("count flat = first + turn * {};", group_size);
  text.line("if (flat < (count){}) {{", text.number("cells", cells.volume()));
  text.unflatten("flat", cells.sizes, "x");
  text.line("out_at[turn] = {};", text.offset("x", cells.tracks[kDestination].strides, "out"));
  for (std::size_t t = kFirstRead; t < cells.tracks.size(); ++t) {
    const Track& track = cells.tracks[t];
    const Stream stream = work.declare(text, t, track.offset);
    const Index stride = whole.tracks[t].strides.back();
    const Index lowest = work.start(t) + std::min<Index>(stride, 0) * (cell - 1);
    const Index word = alignment(kWidestWord, {cell * work.itemsize(t), lowest}, track.strides);
    load_cell(text, stream, text.offset("x", track.strides, stream.name), work.itemsize(t),
              {stride, word}, cell, stream.name + "_cell[turn]");
  }
  text.close();
  text.close();

  text.line("{}", each_turn);
  text.line("if (first + turn * {} < (count)cells) {{", group_size);
  store_cell(text, out, "out_at[turn]", work.program, cell, "[turn]");
  text.close();
  text.close();
  return text.finish(ceil_div(cells.volume(), Index{group_size} * turns),
                     fmt::format("rows in words of {} B", cell * work.program.written()));
}

}  // namespace plica::gpu
