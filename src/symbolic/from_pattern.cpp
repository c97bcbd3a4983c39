#include "symbolic/from_pattern.h"

#include <algorithm>
#include <utility>

#include "base/cache.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "symbolic/pattern.h"

namespace plica::symbolic {
namespace {

// An entry weighs one for each axis, and for each 64 bytes of its pattern.
using Patterns = Cache<Transform, 8192>;

std::vector<Item> items_of(const Side& side) {
  std::vector<Item> items;
  for (const Group& group : side) items.insert(items.end(), group.items.begin(), group.items.end());
  return items;
}

// A number is an axis of its own wherever it stands.
bool is_among(const Item& item, const std::vector<Item>& items) {
  return item.kind != Item::Kind::kNumber && std::ranges::count(items, item.text, &Item::text) > 0;
}

bool has_bracketed_ellipsis(const Side& side) {
  return !is_open(side) && is_among({Item::Kind::kEllipsis, "..."}, items_of(side));
}

void check_axes(const Pattern& pattern, NewAxes new_axes) {
  const std::vector<Item> left = items_of(pattern.left);
  const std::vector<Item> right = items_of(pattern.right);
  if (has_bracketed_ellipsis(pattern.left)) {
    fail("\"...\" cannot stand in brackets on the left; name those axes");
  }
  for (const Item& item : left) {
    if (new_axes == NewAxes::kReduced) break;
    if (item.kind == Item::Kind::kNumber) {
      fail("the axis of size {} has no name, so it would be lost; name it on both sides",
           item.text);
    }
    if (!is_among(item, right)) {
      fail("{} is on the left only, so it would be lost; put it on both sides", item.text);
    }
  }
  for (const Item& item : right) {
    if (is_among(item, left)) continue;
    if (item.kind == Item::Kind::kEllipsis) fail("... is on the right only; put it on both sides");
    if (new_axes != NewAxes::kAllowed) {
      fail("{} is on the right only; put it on both sides, or use repeat for a new axis",
           item.text);
    }
  }
}

// The sizes of one side's axes, and of the factors that make them up.
struct Sides {
  Dims shape;
  Dims factors;
};

Sides sizes_of(const Side& side, Index ellipsis) {
  Sides sizes;
  for (const Group& group : side) {
    Dims factors;
    for (const Item& item : group.items) {
      if (item.kind == Item::Kind::kNumber) factors.emplace_back(item.number);
      if (item.kind == Item::Kind::kName) factors.emplace_back(item.text);
      for (Index i = 0; item.kind == Item::Kind::kEllipsis && i < ellipsis; ++i) {
        factors.emplace_back(fmt::format("_{}", i));
      }
    }
    sizes.factors = concatenated(std::move(sizes.factors), factors);
    check_rank("pattern", sizes.factors.size());
    sizes.shape =
        concatenated(std::move(sizes.shape), group.is_open() ? factors : Dims{product(factors)});
  }
  return sizes;
}

// Splits the groups, orders their factors, adds the new ones and merges the groups of the right.
Chain compile(const Pattern& pattern, Index rank, NewAxes new_axes) {
  const Index ellipsis = ellipsis_rank(pattern.left, rank);
  const Sides left = sizes_of(pattern.left, ellipsis);
  Sides right = sizes_of(pattern.right, ellipsis);
  Axes order;
  Dims with_units;
  for (const Dim& factor : right.factors) {
    const Index axis = std::ranges::find(left.factors, factor) - left.factors.begin();
    const bool is_new = axis == std::ssize(left.factors);
    if (!is_new) order.push_back(axis);
    with_units.push_back(is_new ? 1 : factor);
  }
  if (new_axes == NewAxes::kReduced) {
    Dims reduced;
    for (Index axis = 0; axis < std::ssize(left.factors); ++axis) {
      if (std::ranges::count(order, axis) > 0) continue;
      order.push_back(axis);
      reduced.push_back(left.factors[axis]);
    }
    right.shape.push_back(product(reduced));
  }
  Chain chain{left.shape};
  checked_numel("pattern", chain.input);
  const auto reshape = [&](const Dims& shape) {
    if (shape != chain.shape()) chain.add(Move::kSplice, {0, std::ssize(chain.shape())}, shape);
  };
  reshape(left.factors);
  if (!std::ranges::is_sorted(order)) chain.add(Move::kPermute, order, {});
  if (with_units != right.factors) {
    reshape(with_units);
    chain.add(Move::kExpand, {}, right.factors);
  }
  reshape(right.shape);
  return chain;
}

// `parse()` gives the pattern that `text` spells. A cached result does not need it.
template <class Parse>
Transform compiled_once(std::string_view text, Index rank, NewAxes new_axes, const Parse& parse) {
  std::string key = fmt::format("{} {} {}", rank, static_cast<int>(new_axes), text);
  if (const auto known = Patterns::find(key)) return *known;
  const Pattern pattern = parse();
  check_axes(pattern, new_axes);
  Chain chain = compile(pattern, rank, new_axes);
  chain.pattern = text;
  const std::size_t weight = 1 + text.size() / 64 + chain.variables().size();
  const auto transform = std::make_shared<const Transform>(State::make(std::move(chain)));
  Patterns::add(std::move(key), transform, weight);
  return *transform;
}

Chain with_sizes(const Transform& general, const Sizes& sizes) {
  const Chain& unfixed = State::of(general).chain;
  check_used(unfixed, sizes);
  Chain chain = replaced(unfixed, values_of(sizes));
  chain.fixed = sizes;
  chain.pattern = unfixed.pattern;
  return chain;
}

Chain chain_of_parsed(std::string_view text, const Pattern& pattern, const Sizes& sizes) {
  // The lowest rank shows every fault that does not depend on the rank.
  const Index rank = std::ssize(pattern.left) - (is_open(pattern.left) ? 1 : 0);
  Chain lowest =
      with_sizes(compiled_once(text, rank, NewAxes::kAllowed, [&] { return pattern; }), sizes);
  const std::vector<Item> left = items_of(pattern.left);
  for (const Item& item : items_of(pattern.right)) {
    if (item.kind == Item::Kind::kName && !is_among(item, left) &&
        std::ranges::count(sizes, item.text, &NamedSize::name) == 0) {
      fail("{0} is on the right only; put it on both sides, or give {0} a size to repeat",
           item.text);
    }
  }
  if (!is_open(pattern.left)) return lowest;
  return {{}, {}, {}, sizes, {}, std::string(text), true};
}

}  // namespace

Transform compiled(std::string_view pattern, Index rank, NewAxes new_axes) {
  return compiled_once(pattern, rank, new_axes, [&] { return parse_pattern(pattern); });
}

Chain chain_of(std::string_view pattern, const Sizes& sizes) {
  return chain_of_parsed(pattern, parse_pattern(pattern), sizes);
}

Chain for_rank(const Chain& open, Index rank) {
  return with_sizes(compiled(open.pattern, rank, NewAxes::kAllowed), open.fixed);
}

Chain inverse_of_open(const Chain& open) {
  const Pattern parsed = parse_pattern(open.pattern);
  const std::vector<Item> left = items_of(parsed.left);
  const auto is_old = [&](const Item& item) { return is_among(item, left); };
  if (!is_open(parsed.right) || !std::ranges::all_of(items_of(parsed.right), is_old)) {
    fail(
        "a pattern that merges \"...\" or repeats has no inverse for every rank; call for_rank "
        "first");
  }
  const auto trimmed = [](std::string text) {
    text.erase(text.find_last_not_of(' ') + 1);
    return text.substr(text.find_first_not_of(' '));
  };
  const std::size_t arrow = open.pattern.find("->");
  return chain_of_parsed(
      trimmed(open.pattern.substr(arrow + 2)) + " -> " + trimmed(open.pattern.substr(0, arrow)),
      {parsed.right, parsed.left}, open.fixed);
}

}  // namespace plica::symbolic
