#include "plan/follow.h"

#include <array>

#include "layout/splitter.h"

namespace plica::plan {
namespace {

struct Remainder {
  Index start;
  Index step;
};

// Leaves the quotient in `line`, shortened to where the remainder wraps.
Remainder divide(Line& line, Index divisor) {
  const Index start = line.start % divisor;
  const Index step = remainder_step(start, line.step, line.count, divisor);
  line.count = steps_within(start, step, line.count, {0, divisor});
  line.start /= divisor;
  line.step = line.count > 1 ? (line.step - step) / divisor : 0;
  return {start, line.count > 1 ? step : 0};
}

// Shortens `line` to where `remainder` crosses an edge, and returns the range that it stays in.
Range separate(Line& line, Remainder& remainder, std::span<const Index> edges) {
  const Range span = between_edges(edges, remainder.start);
  line.count = steps_within(remainder.start, remainder.step, line.count, span);
  if (line.count == 1) remainder.step = 0;
  return span;
}

Line follow_view(const Viewed& op, Line line) {
  const Line asked = line;
  const auto padding = [&] { return Line{op.fill, asked.start, asked.step, line.count}; };
  if (op.view.all_padding) return padding();
  Index start = op.view.first;
  Index step = 0;
  for (const View::Axis& run : op.view.axes) {
    Remainder along = divide(line, run.size);
    if (run.is_masked()) {
      separate(line, along, std::array{run.valid.begin, run.valid.end});
      if (!run.valid.contains(along.start)) return padding();
    }
    start += (along.start - run.valid.begin) * run.stride;
    step += along.step * run.stride;
  }
  return {op.source, start, step, line.count};
}

Line follow_join(const Joined& op, Line line) {
  Remainder column = divide(line, op.ends.back());
  const Range span = separate(line, column, op.ends);
  return {piece_ending_at(op, span.end), line.start * span.size() + (column.start - span.begin),
          line.step * span.size() + column.step, line.count};
}

}  // namespace

Line follow(const Expression& expression, Line line, Conversions& conversions) {
  while (true) {
    const auto& op = expression.nodes[line.node].op;
    if (const auto* viewed = std::get_if<Viewed>(&op)) {
      line = follow_view(*viewed, line);
    } else if (const auto* join = std::get_if<Joined>(&op)) {
      line = follow_join(*join, line);
    } else if (const auto* converted = std::get_if<Converted>(&op)) {
      conversions.push_back({converted->from, converted->to});
      line.node = converted->source;
    } else {
      return line;
    }
  }
}

}  // namespace plica::plan
