// The pattern language of einops. Errors name no operation: callers put theirs in front.
#pragma once

#include <plica/dim.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace plica::symbolic {

struct Item {
  enum class Kind : std::uint8_t { kName, kNumber, kEllipsis };

  Kind kind;
  std::string text;
  Index number = 0;  // Never 1, since a unit axis is a group of no items.
};

// The items that make up one axis, outermost first. A bare ellipsis is any number of axes instead.
struct Group {
  std::vector<Item> items;
  bool bracketed = false;

  bool is_open() const {
    return !bracketed && items.size() == 1 && items[0].kind == Item::Kind::kEllipsis;
  }
};
using Side = std::vector<Group>;

struct Pattern {
  Side left;
  Side right;
};

// Refuses a pattern that is too long, before anything copies or quotes it.
void check_length(const char* operation, std::string_view text);

// A fault is shown with a mark under it.
Pattern parse_pattern(std::string_view text);
// One side alone, in which `_` is a name that may repeat.
Side parse_side(std::string_view text);

bool is_open(const Side& side);
// How many axes the ellipsis of `side` stands for in a shape of `rank`. Throws if none will do.
Index ellipsis_rank(const Side& side, Index rank);

}  // namespace plica::symbolic
