#include <fmt/core.h>
#include <plica/tensor.h>

#include <set>
#include <sstream>

#include "base/checked.h"
#include "base/text.h"
#include "graph/lock.h"
#include "ops/devices.h"
#include "schedule/deep_views.h"
#include "schedule/evaluate.h"
#include "schedule/evaluation.h"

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
    const Node* work = operand.source->pending.get();
    if (work == nullptr) {
      const char* const place = operand.source->memory.file != nullptr ? "a file" : "memory";
      return line(indent, fmt::format("{} of {}", place, name(operand.dtype)));
    }
    if (!shown_.insert(work).second) return line(indent, "pending, as above");

    const std::string inner = indent + "  ";
    std::istringstream description("pending " + work->describe());
    std::string each;
    for (int i = 0; std::getline(description, each); ++i) line(i == 0 ? indent : inner, each);
    const std::size_t pieces = work->operands.size();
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

  std::set<const Node*> shown_;
};

// What is kept and why, and then the passes.
std::string describe(Evaluation&& evaluation, bool with_source) {
  const auto executable = evaluation.executable();
  if (!executable) return "plan: none; nothing is pending\n";
  std::string text;
  const Results& results = evaluation.results();
  const std::size_t asked = results.kept.size() - evaluation.added().size();
  for (std::size_t i = 0; i < results.kept.size(); ++i) {
    const GraphLock lock;
    const Node* const node = results.kept[i]->pending.get();
    if (node == nullptr) continue;
    const std::string what = node->describe();
    text += fmt::format("output {}: {} of {} from {}, kept because {}\n",
                        i + (results.value != nullptr ? 2 : 1),
                        counted(node->size, "element", "elements"), name(node->dtype),
                        what.substr(0, what.find('\n')),
                        i < asked ? "it is asked for" : evaluation.added()[i - asked].reason);
  }
  return text + plan::describe(executable->plan(), *executable) +
         (with_source ? executable->source() : "");
}

}  // namespace

std::string explain(const Tensor& tensor, Order order, bool with_source) {
  const Operand given = Internals::operand("explain", tensor);
  const Operand value = schedule::through_table(given).value_or(given);
  Backend& backend = value.source->backend;
  const Operand destination = unplaced(backend, Layout(tensor.shape(), order), tensor.dtype());
  const Index bytes = checked_mul("explain", tensor.size(), itemsize(tensor.dtype()));
  const bool planned = bytes > 0 && !is_tiny_copy(destination, value);

  Outline outline;
  {
    const GraphLock lock;
    outline.add(value, "  ");
  }
  const std::string head = fmt::format("{} {} on {}\n{}", name(tensor.dtype()),
                                       to_string(tensor.shape()), backend.name(), outline.text);
  if (!planned) {
    return head +
           fmt::format("plan: none; one plain loop reads and writes {}\n", byte_count(bytes));
  }
  return head +
         describe(Evaluation({&destination, &value}, Evaluation::Purpose::kExplain), with_source);
}

std::string explain(const std::vector<Tensor>& tensors, bool with_source) {
  Results results;
  for (const Tensor& tensor : tensors) {
    check_same_device("explain", tensors[0], tensor);
    results.kept.push_back(Internals::operand("explain", tensor).source);
  }
  return describe(Evaluation(std::move(results), Evaluation::Purpose::kExplain), with_source);
}

}  // namespace plica
