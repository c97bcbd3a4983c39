#include "io/chunked/trace.h"

#include <algorithm>

#include "graph/kinds/conversion.h"
#include "graph/kinds/take.h"
#include "graph/lock.h"
#include "io/chunked/fill_value.h"
#include "runtime/chunks/chunked_file.h"

namespace plica::io {
namespace {

// TIFF's attributes that give the distance between the elements of the axis of that name.
constexpr std::pair<const char*, const char*> kSpacings[] = {
    {"x_resolution", "X"}, {"y_resolution", "Y"}, {"spacing", "Z"}, {"finterval", "T"}};

// What an axis has of one of the source.
struct Descent {
  std::string name = {};
  Index axis = -1;
  bool is_whole = false;       // It has all of that axis, in order.
  bool keeps_spacing = false;  // Its neighbours were neighbours.
};
using Descents = std::vector<Descent>;  // One for each axis, or none.

struct Found {
  Details details = {};
  Descents axes = {};
  std::shared_ptr<const StoredArray> source;
};

// Whether the axis of a view runs along `base`, of the view under it. A short one keeps its stride.
bool runs_along(const View::Axis& axis, const View::Axis& base) {
  const Index stride = std::abs(axis.stride);
  if (axis.size < 2) return stride == base.stride;
  return base.size > 1 && stride > 0 && stride % base.stride == 0 &&
         (axis.size - 1) * (stride / base.stride) < base.size;
}

// Whether steps along it leave the index on the other alone, as those after a reshape may not.
bool leaves_alone(const View::Axis& axis, const View::Axis& base) {
  const Index stride = std::abs(axis.stride);
  return axis.size < 2 || base.size < 2 || stride % (base.stride * base.size) == 0 ||
         (axis.size - 1) * stride < base.stride;
}

std::vector<View::Axis> axes_of(const View& view) {
  std::vector<View::Axis> axes;
  axes.reserve(view.ndim());
  for (int i = 0; i < view.ndim(); ++i) axes.push_back({view.shape()[i], view.strides()[i], {}});
  return axes;
}

// Short axes may share a stride. If none has gone, they take the names in order: any other order
// would describe the same values.
Descents descents_through(const View& view, const View& base, const Descents& descents) {
  if (descents.empty() || (view.shape() == base.shape() && view.strides() == base.strides()))
    return descents;
  if (base.numel() == 0) return {};
  const std::vector<View::Axis> axes = axes_of(view);
  const std::vector<View::Axis> below = axes_of(base);
  std::map<std::vector<std::size_t>, std::vector<std::size_t>> claims;  // Axes of `base` on `view`.
  for (std::size_t k = 0; k < below.size(); ++k) {
    std::vector<std::size_t> along[2];  // The long axes, and the short ones.
    bool is_cut = false;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      if (runs_along(axes[i], below[k])) {
        along[axes[i].size < 2].push_back(i);
      } else {
        is_cut |= !leaves_alone(axes[i], below[k]);
      }
    }
    if (!is_cut) claims[along[along[0].empty()]].push_back(k);
  }
  Descents result(axes.size());
  for (const auto& [claimed, claimants] : claims) {
    for (std::size_t n = 0; claimed.size() == claimants.size() && n < claimed.size(); ++n) {
      const View::Axis axis = axes[claimed[n]];
      const View::Axis under = below[claimants[n]];
      Descent& descent = result[claimed[n]] = descents[claimants[n]];
      descent.is_whole &= axis.size == under.size && (axis.size < 2 || axis.stride > 0);
      descent.keeps_spacing &= std::abs(axis.stride) == under.stride;
    }
  }
  return result;
}

// None unless its pieces were joined along an axis that they all have.
std::optional<Shape> joined_shape(const Node& join) {
  const Shape first = join.operands[0].layout.shape();
  for (std::size_t axis = 0; axis < first.size(); ++axis) {
    const Index width = product(first, axis);
    const std::optional<Node::Origin> next =
        width < join.size ? join.origin_of(width) : std::nullopt;
    if (!next || next->operand != 1 || next->element != 0) continue;
    Shape shape = first;
    shape[axis] = join.size / (product(first) / first[axis]);
    const auto fits = [&](const Operand& piece) {
      Shape own = piece.layout.shape();
      if (own.size() == shape.size()) own[axis] = shape[axis];
      return own == shape;
    };
    if (std::ranges::all_of(join.operands, fits)) return shape;
  }
  return std::nullopt;
}

// Of work that only moves elements, if each axis stays one. A pad has it in its padding, and a
// take in its indices.
std::optional<Shape> moved_shape(const Node& node, bool is_take) {
  const Layout& last = node.operands.back().layout;
  return is_take || last.numel() == node.size ? last.shape() : joined_shape(node);
}

// The axes of the operand that has most names. Two that name all must agree.
Descents common_axes(const std::vector<Found>& operands) {
  const auto unnamed = [](const Found& found) {
    return found.axes.empty() ? kMaxRank + 1 : std::ranges::count(found.axes, "", &Descent::name);
  };
  const Found& best = *std::ranges::min_element(operands, {}, unnamed);
  Descents axes = best.axes;
  for (const Found& other : operands) {
    if (unnamed(other) == 0 &&
        !std::ranges::equal(other.axes, best.axes, {}, &Descent::name, &Descent::name))
      return {};
    for (std::size_t i = 0; i < axes.size() && other.axes.size() == axes.size(); ++i) {
      if (other.axes[i].axis >= 0 && other.axes[i].axis != axes[i].axis) axes[i].is_whole = false;
    }
  }
  return axes;
}

// Pieces that were packed in different ways have no one `scale_factor`.
void keep_what_agrees(Details& details, const Details& other) {
  std::erase_if(details.attributes, [&](const auto& attribute) {
    const auto found = other.attributes.find(attribute.first);
    return found == other.attributes.end() || found->second.json != attribute.second.json;
  });
  if (details.fill != other.fill) details.fill.clear();
  if (details.labels != other.labels) details.labels.clear();
}

// The values that mark missing data are cast with the rest, or go if the type lacks them.
void cast_details(Details& details, DType dtype) {
  const auto cast_one = [&](Json& value) {
    const std::optional<Scalar> result = fill_value_in(value, dtype);
    if (result) value = json_of_fill(*result, false);
    return result.has_value();
  };
  const auto cast = [&](const std::string& json, bool may_be_list) {
    Json value = parse_json(json, "attribute");
    const bool fits =
        may_be_list && value.is_array() ? std::ranges::all_of(value, cast_one) : cast_one(value);
    return fits ? json_text(value) : "";
  };
  details.labels.clear();
  if (!details.fill.empty()) details.fill = cast(details.fill, false);
  for (const char* const name : kMissingValueAttributes) {
    const auto found = details.attributes.find(name);
    if (found == details.attributes.end() || found->second.json.empty()) continue;
    found->second = {cast(found->second.json, true)};
    if (found->second.json.empty()) details.attributes.erase(found);
  }
}

class Tracer {
 public:
  Found of(const Operand& operand) {
    auto [found, base] = of(*operand.source);
    if (base.dtype != operand.dtype) return {.source = found.source};
    found.axes = operand.is_strided()
                     ? descents_through(operand.layout.top(), base.view, found.axes)
                     : Descents();
    return found;
  }

 private:
  struct Base {
    View view;
    std::optional<DType> dtype;
  };

  std::pair<Found, Base> of(const Source& source) {
    if (const ChunkedFile* const file = ChunkedFile::of(source.memory.file)) {
      const auto array = std::dynamic_pointer_cast<const StoredArray>(file->array());
      const std::vector<std::string>& names = array->details.axes;
      Descents axes;
      for (Index i = 0; i < array->layout.ndim(); ++i)
        axes.push_back({names.empty() ? "" : names[i], i, true, true});
      return {{array->details, axes, array}, {array->opened_layout().top(), array->dtype}};
    }
    const Node* const node = source.pending.get();
    if (node == nullptr || !node->below.has_file) return {};
    if (!known_.contains(node)) known_[node] = of(*node);
    return known_[node];
  }

  std::pair<Found, Base> of(const Node& node) {
    const bool is_take = dynamic_cast<const Take*>(&node) != nullptr;
    std::vector<Found> operands;
    for (const Operand& operand :
         std::span(node.operands).first(is_take ? 1 : node.operands.size()))
      if (Found each = of(operand); each.source) operands.push_back(std::move(each));
    if (operands.empty()) return {};
    Found found = operands[0];
    std::optional<Shape> shape = node.operands[0].layout.shape();
    found.axes = common_axes(operands);
    if (is_take || node.only_moves()) {
      for (const Found& other : operands) keep_what_agrees(found.details, other.details);
      shape = moved_shape(node, is_take);
      if (!shape || shape->size() != found.axes.size()) found.axes.clear();
      const bool is_copy = node.operands.size() == 1 && shape &&
                           node.origin_of(0).value_or(Node::Origin{0, -1}).element == 0;
      for (std::size_t i = 0; i < found.axes.size(); ++i) {
        found.axes[i].is_whole &= is_copy;
        found.axes[i].keeps_spacing &= !is_take || node.operands[1].layout.top().strides()[i] == 0;
      }
    } else if (dynamic_cast<const Conversion*>(&node) != nullptr) {
      cast_details(found.details, node.dtype);
    } else {
      found.details = {};
      if (!node.with_operands(node.operands, node.size)) found.axes.clear();
    }
    return {found, {View(shape.value_or(Shape())), node.dtype}};
  }

  std::map<const Node*, std::pair<Found, Base>> known_;
};

// Drops the attributes of TIFF that speak of axes which are no longer as they say.
void drop_stale(const Descents& axes, Trace& trace) {
  Attributes& attributes = trace.details.attributes;
  if (trace.order && std::ranges::is_sorted(*trace.order)) return;
  if (attributes.contains("description") &&
      attributes["description"].json.find("OME>") != std::string::npos)
    attributes.erase("description");
  const bool is_as_it_was = std::ranges::all_of(axes, &Descent::keeps_spacing) &&
                            std::ranges::is_sorted(axes, {}, &Descent::axis) && !axes.empty();
  for (const auto& [attribute, name] : kSpacings) {
    const auto axis = std::ranges::find(axes, name, &Descent::name);
    if (axis != axes.end() ? !axis->keeps_spacing
                           : !is_as_it_was && std::string_view(attribute).ends_with("_resolution"))
      attributes.erase(attribute);
  }
}

}  // namespace

Trace trace_of(const Tensor& tensor) {
  const Operand top = Internals::operand("save", tensor);
  Found found = (GraphLock(), Tracer().of(top));
  if (!found.source) return {};
  Trace trace{std::move(found.details), found.source, std::nullopt};
  trace.details.axes.clear();
  Axes order;
  for (const Descent& each : found.axes) {
    trace.details.axes.push_back(each.name);
    if (each.is_whole) order.push_back(each.axis);
  }
  if (std::ranges::count(trace.details.axes, "") == std::ssize(found.axes))
    trace.details.axes.clear();
  if (std::ssize(order) == tensor.ndim() && tensor.ndim() == found.source->layout.ndim())
    trace.order = order;
  drop_stale(found.axes, trace);
  return trace;
}

}  // namespace plica::io
