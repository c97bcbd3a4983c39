#include "tensor/demand.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/checked.h"
#include "base/overloaded.h"
#include "layout/reach.h"

namespace plica {
namespace {

Range through(const std::vector<View>& views, Range wanted) {
  for (std::size_t i = views.size(); i-- > 0;) wanted = reach(views[i], wanted);
  return wanted;
}

// The elements of size `to` that hold the given elements of size `from`.
Range rescaled(Range range, Index from, Index to) {
  if (from < to) return {range.begin / (to / from), ceil_div(range.end, to / from)};
  return {range.begin * (from / to), checked_mul("bitcast", range.end, from / to)};
}

// A source is visited once, after all that read it, because those are deeper.
class Walk {
 public:
  void want(const Operand& operand, Range elements) {
    const Pending* const work = operand.source->pending.get();
    if (work == nullptr) return;
    const int unit = operand.unit();
    const Range positions =
        through(operand.in_units(unit).views(), rescaled(elements, itemsize(operand.dtype), unit));
    if (positions.size() == 0) return;
    const Range wanted = rescaled(positions, unit, itemsize(work->dtype));
    Range& known = demand.try_emplace(operand.source.get(), wanted).first->second;
    known = {std::min(known.begin, wanted.begin), std::max(known.end, wanted.end)};
    waiting_.emplace(work->depth, operand.source.get());
  }

  void want_all(const Operand& operand) { want(operand, {0, operand.layout.numel()}); }

  void finish() {
    while (!waiting_.empty()) {
      const Source* const source = waiting_.extract(std::prev(waiting_.end())).value().second;
      visit(*source->pending, demand.at(source));
    }
  }

  Demand demand;

 private:
  void visit(const Pending& work, Range wanted) {
    std::visit(Overloaded{
                   [&](const Rearrangement& recipe) {
                     want(work.operands[0], through(recipe.views, wanted));
                   },
                   [&](const Concatenation& recipe) { visit_pieces(work, recipe.ends, wanted); },
                   [&](const Reduction& recipe) {
                     want(work.operands[0],
                          {wanted.begin * recipe.length, wanted.end * recipe.length});
                   },
                   [&](const Scan&) { want_all(work.operands[0]); },
                   [&](const Selection&) { want_all(work.operands[0]); },
                   [&](const auto& /*element_wise*/) {
                     for (const Operand& operand : work.operands) want(operand, wanted);
                   },
               },
               work.recipe);
  }

  void visit_pieces(const Pending& work, const std::vector<Index>& ends, Range wanted) {
    const Range pieces = pieces_within(work, wanted);
    const Index row = ends.back();
    for (Index i = pieces.begin; i < pieces.end; ++i) {
      const Index begin = i == 0 ? 0 : ends[i - 1];
      const Index width = ends[i] - begin;
      // How many of this piece's elements come before an element of the result.
      const auto before = [&](Index element) {
        return element / row * width + std::clamp<Index>(element % row - begin, 0, width);
      };
      want(work.operands[i], {before(wanted.begin), before(wanted.end)});
    }
  }

  std::set<std::pair<int, const Source*>> waiting_;
};

}  // namespace

Demand demand_of(const Operand& operand) {
  Walk walk;
  walk.want_all(operand);
  walk.finish();
  return std::move(walk.demand);
}

Range pieces_within(const Pending& concatenation, Range wanted) {
  const std::vector<Index>& ends = std::get<Concatenation>(concatenation.recipe).ends;
  if (ends.back() < concatenation.size) return {0, std::ssize(ends)};
  return {std::ranges::upper_bound(ends, wanted.begin) - ends.begin(),
          std::ranges::lower_bound(ends, wanted.end) - ends.begin() + 1};
}

}  // namespace plica
