// How attributes and the names of axes get from one file to the next, and what stays behind.
#pragma once

#include <plica/archive.h>

#include <string>
#include <vector>

#include "io/chunked/groups.h"

namespace plica::io {

// A lone array is an archive with the one name "".
inline bool is_lone_array(const Archive& archive) {
  return archive.size() == 1 && archive.contains("");
}

// The names to write: none, or one for each axis.
std::vector<std::string> complete_axes(const Details& details);

// netCDF stores a dimension that has no variable as an array that only this attribute tells apart.
inline constexpr const char* kPlaceholderAttribute = "NAME";
inline constexpr const char* kPlaceholderText =
    "This is a netCDF dimension but not a netCDF variable.";
bool is_placeholder(const Details& details);
// Without netCDF's prefix for a variable that has a dimension's name, but is not its coordinate.
std::string variable_name(const std::string& path);
// What netCDF's users see: the archive without placeholders, and with those names.
Archive variables_of(const Archive& archive);

// Text that was not UTF-8 has lost characters as JSON, so only HDF5 can hold such attributes.
void set_aside_broken_text(Details& details);
// Leaves what a format can hold whose attributes are JSON.
void keep_json(Attributes& attributes);

// Phrases for what a save cannot take along.
class Losses {
 public:
  void add(const std::string& what, const std::string& member);
  // `kept` is what is written for the member.
  void compare(const std::string& member, const Details& had, const Details& kept);
  // `kept` are the groups that are written.
  void compare(const Archive& archive, const Groups& kept);

  std::vector<std::string> phrases;
};

}  // namespace plica::io
