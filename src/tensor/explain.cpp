#include <fmt/core.h>
#include <plica/tensor.h>

#include <set>

#include "base/checked.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "runtime/execute.h"
#include "tensor/evaluate.h"
#include "tensor/evaluation.h"
#include "tensor/sources.h"

namespace plica {
namespace {

constexpr std::size_t kMostOperandsShown = 4;

// Prints the views of an operand, and below them its source.
class Outline {
 public:
  void add(const Operand& operand, const std::string& indent) {
    if (operand.source->constant)
      return line(indent, fmt::format("a constant of {}", name(operand.dtype)));
    add_views(operand.layout.views(), indent);
    if (operand.parts) {
      line(indent, fmt::format("bitcast from {} B parts", operand.parts->itemsize));
      add_views(operand.parts->layout.views(), indent);
    }
    const Pending* work = operand.source->pending.get();
    if (work == nullptr) {
      const char* const place = operand.source->memory.file != nullptr ? "a file" : "memory";
      return line(indent, fmt::format("{} of {}", place, name(operand.dtype)));
    }
    if (!shown_.insert(work).second) return line(indent, "pending, as above");

    const std::string inner = indent + "  ";
    std::visit(
        Overloaded{
            [&](const Rearrangement& recipe) {
              line(indent, work->operands.size() > 1 ? "pending padding" : "pending join");
              add_views(recipe.views, inner);
            },
            [&](const Concatenation& recipe) {
              line(indent,
                   "pending join of " + counted(std::ssize(recipe.ends), "piece", "pieces"));
            },
            [&](const Conversion&) {
              line(indent, fmt::format("pending cast to {}", name(work->dtype)));
            },
            [&](const Arithmetic& recipe) {
              line(indent, fmt::format("pending {}", plan::definition(recipe.operation).name));
            },
            [&](const Reduction& recipe) {
              line(indent, fmt::format("pending reduction of {} elements by {}", recipe.length,
                                       plan::definition(recipe.operation).name));
            },
            [&](const Scan& recipe) {
              line(indent,
                   fmt::format("pending scan by {}", plan::definition(recipe.operation).name));
            },
            [&](const Selection&) { line(indent, "pending take"); },
        },
        work->recipe);
    const std::size_t pieces =
        std::holds_alternative<Rearrangement>(work->recipe) ? 1 : work->operands.size();
    for (std::size_t i = 0; i < std::min(pieces, kMostOperandsShown); ++i) {
      add(work->operands[i], inner);
    }
    if (pieces > kMostOperandsShown) {
      line(inner, fmt::format("and {} more", pieces - kMostOperandsShown));
    }
  }

  std::string text;

 private:
  void line(const std::string& indent, const std::string& content) {
    text += indent + content + "\n";
  }

  void add_views(const std::vector<View>& views, const std::string& indent) {
    for (std::size_t i = views.size(); i-- > 0;) line(indent, "view " + to_string(views[i]));
  }

  std::set<const Pending*> shown_;
};

}  // namespace

std::string explain(const Tensor& tensor, Order order, bool with_source) {
  const Operand value = Internals::operand("explain", tensor);
  Backend& backend = value.source->backend;
  const Operand destination = unplaced(backend, Layout(tensor.shape(), order), tensor.dtype());
  const Index bytes = checked_mul("explain", tensor.size(), itemsize(tensor.dtype()));
  const bool planned = bytes > 0 && !is_tiny_copy(destination, value);

  Outline outline;
  Lowered work;
  {
    const SourcesLock lock;
    outline.add(value, "  ");
    if (planned) work = lower(destination, value);
  }
  const std::string head = fmt::format("{} {} on {}\n{}", name(tensor.dtype()),
                                       to_string(tensor.shape()), backend.name(), outline.text);
  if (!planned) {
    return head +
           fmt::format("plan: none; one plain loop reads and writes {}\n", byte_count(bytes));
  }
  const auto executable = executable_for(backend, std::move(work.expression));
  return head + plan::describe(executable->plan(), *executable) +
         (with_source ? executable->source() : "");
}

}  // namespace plica
