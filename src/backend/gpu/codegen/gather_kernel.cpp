// Each work-item follows one element through the expression. `node` says where it has come to, so
// the text has each node once, however many paths lead there.
#include <algorithm>
#include <limits>

#include "backend/gpu/codegen/routine_text.h"
#include "backend/gpu/codegen/steps.h"
#include "backend/gpu/codegen/words.h"

namespace plica::gpu {
namespace {

using plan::NodeId;

class GatherPrinter {
 public:
  GatherPrinter(const plan::Gather& gather, const Setting& setting)
      : gather_(gather),
        nodes_(gather.expression.nodes),
        setting_(setting),
        text_(setting, std::numeric_limits<Index>::max()) {}

  Routine print() {
    const Box& box = gather_.box;
    const Index groups = text_.one_item_each(box.sizes);
    const auto first_index = [&](std::size_t map, const std::string& name) {
      const std::string sum = text_.offset("x", box.maps[map].strides, name);
      return text_.number(name + "_first", box.maps[map].offset) + " + " + sum;
    };
    text_.line("int node = 0;");
    text_.line("index at = {};", first_index(1, "value"));
    text_.line("u8 bits8; u16 bits16; u32 bits32; u64 bits64; u128 bits128;");
    read_value();

    text_.line("at = {};", first_index(0, "destination"));
    NodeId below = gather_.destination;
    while (const auto* viewed = std::get_if<plan::Viewed>(&nodes_[below].op)) {
      text_.line("{{");
      text_.line("at = {};", position_in(viewed->view));
      text_.close();
      below = viewed->source;
    }
    const int itemsize = nodes_[below].itemsize;
    text_.line("{} = {};",
               text_.output(setting_.output, 0).at(fmt::format("at * {}", itemsize), itemsize),
               bits_of(below));
    return text_.finish(groups, "gather");
  }

 private:
  std::string bits_of(NodeId id) const { return fmt::format("bits{}", 8 * nodes_[id].itemsize); }
  std::string number(Index value) { return text_.number(fmt::format("n{}", numbers_++), value); }
  // Nodes are numbered from the top, so that equal chains in larger expressions give equal texts.
  Index label(NodeId id) const { return std::ranges::find(order_, id) - order_.begin(); }

  std::string divide(Index divisor) {
    std::string remainder = fmt::format("r{}", numbers_++);
    text_.divide("rest", divisor, remainder);
    return remainder;
  }

  // Also declares `valid`.
  std::string position_in(const Runs& view) {
    text_.line("count rest = at;");
    std::string position = number(view.first);
    std::string valid = view.all_padding ? "0" : "1";
    for (const View::Axis& run : view.axes) {
      std::string along = &run == &view.axes.back() ? "(index)rest" : divide(run.size);
      if (run.is_masked()) {
        along = text_.variable("index", fmt::format("{} - {}", along, number(run.valid.begin)));
        valid += fmt::format(" && (count){} < (count){}", along, number(run.valid.size()));
      }
      position += fmt::format(" + {} * {}", along, number(run.stride));
    }
    text_.line("const int valid = {};", valid);
    return position;
  }

  void visit(NodeId /*id*/, const plan::Viewed& op) {
    const std::string position = position_in(op.view);
    text_.line("if (valid) at = {};", position);
    text_.line("node = valid ? {} : {};", label(op.source),
               label(op.fill == plan::kNoNode ? op.source : op.fill));
  }

  void visit(NodeId /*id*/, const plan::Joined& op) {
    text_.line("count rest = at;");
    const std::string column = divide(op.ends.back());
    for (std::size_t i = 0; i < op.ends.size(); ++i) {
      const Index begin = i == 0 ? 0 : op.ends[i - 1];
      const std::string within = text_.variable("count", column + " - " + number(begin));
      const std::string width = number(op.ends[i] - begin);
      text_.line("if ({0} < (count){1}) {{ at = rest * {1} + {0}; node = {2}; }}", within, width,
                 label(op.pieces[i]));
    }
  }

  void visit(NodeId id, const plan::Converted& op) {
    text_.line("passed{} = 1;", label(id));
    text_.line("node = {};", label(op.source));
  }

  void visit(NodeId id, const plan::Memory& op) {
    const int itemsize = nodes_[id].itemsize;
    const Stream stream =
        text_.input(fmt::format("in{}", label(id)), {op.slot, itemsize, op.constant}, 0);
    text_.line("{} = {};", bits_of(id), stream.at(fmt::format("at * {}", itemsize), itemsize));
  }

  void read_value() {
    order_ = reached_from(gather_.expression, gather_.value);
    for (const NodeId id : order_) {
      if (std::holds_alternative<plan::Converted>(nodes_[id].op)) {
        text_.line("int passed{} = 0;", label(id));
      }
      text_.line("if (node == {}) {{", label(id));
      std::visit(
          [&](const auto& op) {
            if constexpr (requires { visit(id, op); }) visit(id, op);
          },
          nodes_[id].op);
      text_.close();
    }
    for (std::size_t i = order_.size(); i-- > 0;) {
      const auto* const cast = std::get_if<plan::Converted>(&nodes_[order_[i]].op);
      if (cast == nullptr) continue;
      const plan::Program program =
          plan::program_for({0, itemsize(cast->from)}, {{cast->from, cast->to}});
      text_.line("if (passed{}) {{", i);
      const std::string result = print_steps(text_, program, {bits_of(cast->source)});
      text_.line("{} = {};", bits_of(order_[i]), result);
      text_.close();
    }
  }

  const plan::Gather& gather_;
  const std::vector<plan::Node>& nodes_;
  const Setting& setting_;
  RoutineText text_;
  std::vector<NodeId> order_;
  int numbers_ = 0;
};

}  // namespace

Routine routine_for(const plan::Gather& gather, const plan::Pass& /*pass*/,
                    const Setting& setting) {
  return GatherPrinter(gather, setting).print();
}

}  // namespace plica::gpu
