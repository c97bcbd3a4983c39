#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "schedule/evaluation.h"

namespace plica::testing {

// The plan that `tensor.copy(order)` or `evaluate(tensors)` would run.
class Planned {
 public:
  explicit Planned(const Tensor& tensor, Order order = Order::C) {
    const Operand value = Internals::operand("plan", tensor);
    const Operand destination =
        unplaced(value.source->backend, Layout(tensor.shape(), order), tensor.dtype());
    executable_ = Evaluation({&destination, &value}, Evaluation::Purpose::kExplain).executable();
  }
  explicit Planned(const std::vector<Tensor>& tensors) {
    Results results;
    for (const Tensor& each : tensors)
      results.kept.push_back(Internals::operand("plan", each).source);
    executable_ = Evaluation(std::move(results), Evaluation::Purpose::kExplain).executable();
  }

  const plan::Plan& plan() const { return executable_->plan(); }
  Index passes() const { return std::ssize(plan().passes); }

  // The passes of one kind, with those that each band has.
  template <class Work>
  Index count() const {
    return count_in<Work>(plan().passes);
  }

  // Of the last pass, which must have regions.
  const plan::Regions& regions() const {
    return std::get<plan::Regions>(plan().passes.back().work);
  }
  Index boxes() const {
    Index total = 0;
    for (const plan::Region& region : regions()) total += std::ssize(region.parts);
    return total;
  }

 private:
  template <class Work>
  static Index count_in(std::span<const plan::Pass> passes) {
    Index total = 0;
    for (const plan::Pass& pass : passes) {
      if (std::holds_alternative<Work>(pass.work)) ++total;
      if (const auto* const bands = std::get_if<plan::Bands>(&pass.work))
        total += count_in<Work>(bands->passes);
    }
    return total;
  }

  std::shared_ptr<const Executable> executable_;
};

}  // namespace plica::testing
