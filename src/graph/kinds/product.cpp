#include "graph/kinds/product.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/checked.h"
#include "base/shapes.h"
#include "plan/plan.h"

namespace plica {
namespace {

// A kernel does this many multiply-adds in the time of an element-wise addition.
constexpr double kTermsPerAddition = 4;
// Long sums with few results are cut into pieces, by shape alone, so that threads change no value.
// A piece has this many terms or more, and all together that many results for each task.
constexpr Index kShortestPiece = 2048;
constexpr Index kResultsPerTask = 2048;
constexpr Index kFewestPieces = 4;

}  // namespace

ProductPrimitive::Group ProductPrimitive::group_of(const plan::Call& call, std::size_t axis) {
  const auto moves = [&](const AffineMap& map) { return map.strides[axis] != 0; };
  if (!moves(call.box.maps[plan::kDestination])) return kK;
  if (std::ranges::none_of(call.maps_of(1), moves)) return kM;
  return std::ranges::none_of(call.maps_of(0), moves) ? kN : kBatch;
}

void ProductPrimitive::tidy(plan::Call& call) {
  call.box.order_by(call.first_map(0));
  call.box.order_by(plan::kDestination);
  call.box.fuse();
}

std::string ProductPrimitive::describe(const plan::Call& call) const {
  std::array<Shape, 4> groups;
  for (std::size_t i = 0; i < call.box.sizes.size(); ++i) {
    if (call.box.sizes[i] > 1) groups[group_of(call, i)].push_back(call.box.sizes[i]);
  }
  return fmt::format("batch {}, M {}, N {}, K {}", to_string(groups[kBatch]), to_string(groups[kM]),
                     to_string(groups[kN]), to_string(groups[kK]));
}

Product::Product(std::vector<Operand> factors, std::array<Axes, 2> axes, Shape sizes,
                 std::size_t kept, DType type)
    : Node(std::move(factors), type, product(sizes, 0, kept)),
      axes_(std::move(axes)),
      sizes_(std::move(sizes)),
      kept_(kept) {}

Index Product::terms() const { return product(sizes_, kept_); }

std::string Product::describe() const { return fmt::format("product over {} terms", terms()); }

void Product::append_key(plan::Key& key, Range /*wanted*/) const {
  key.add(kept_, sizes_.size());
  for (const Indices* const list : {&sizes_, axes_.data(), &axes_[1]}) {
    for (const Index each : *list) key.add(each);
  }
}

double Product::cost() const { return 1 + static_cast<double>(terms()) / kTermsPerAddition; }

Range Product::computed_for(Range wanted) const { return rows_around(wanted, size, sizes_[0]); }

plan::NodeId Product::lower(Lowering& lowering, Range wanted, int /*unit*/) const {
  Shape results = sizes_;
  results.resize(kept_);
  AffineMap written = AffineMap{0, contiguous_strides(results)}.times(itemsize(dtype));
  written.strides.resize(sizes_.size(), 0);
  plan::Opaque whole{std::make_shared<ProductPrimitive>(dtype), {}, {sizes_, {written}}};
  Box& box = whole.box;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto [values, own] = lowering.distinct(operands[i], dtype);
    whole.operands.push_back(values);
    AffineMap& map = box.maps.emplace_back(box.constant(0));
    for (std::size_t axis = 0; axis < axes_[i].size(); ++axis)
      map.strides[axes_[i][axis]] = own.strides[axis];
  }
  const Range part = computed_for(wanted);
  keep_rows(box, part, size);
  return lowering.placed(lower_in_pieces(lowering, std::move(whole), part.size()), part.begin,
                         size);
}

plan::NodeId Product::lower_in_pieces(Lowering& lowering, plan::Opaque whole, Index results) const {
  const int bytes = itemsize(dtype);
  const Index tasks = operands[0].source->backend.limits().reduction_tasks;
  Index pieces = std::min({terms() / kShortestPiece, tasks * kResultsPerTask / size, tasks});
  if (pieces < kFewestPieces) return lowering.add({std::move(whole), results, bytes});

  Box& box = whole.box;
  const auto is_cut_less = [&](Index a, Index b) { return a < pieces && a < b; };
  const std::size_t axis =
      std::max_element(box.sizes.begin() + kept_, box.sizes.end(), is_cut_less) - box.sizes.begin();
  pieces = power_up_to(std::min(pieces, box.sizes[axis]));
  const Index length = box.sizes[axis] / pieces;
  plan::Opaque rest = whole;
  rest.box = box.cut(axis, pieces * length);
  box.factor(axis, length);
  box.maps[plan::kDestination].strides[axis] = results * bytes;
  const plan::NodeId partial = lowering.add({std::move(whole), pieces * results, bytes});
  const plan::Reducer adding{plan::Operation::add, dtype};
  const std::array across{View({results, pieces}, {1, results})};
  const plan::NodeId sum = lowering.add(
      {plan::Reduced{adding, lowering.through(across, partial), pieces}, results, bytes});
  if (rest.box.sizes[axis] == 0) return sum;
  const plan::NodeId last = lowering.add({std::move(rest), results, bytes});
  return lowering.add({plan::Computed{plan::Operation::add, dtype, {sum, last}}, results, bytes});
}

}  // namespace plica
