// How attributes and the names of axes get from one file to the next, and what stays behind.
#pragma once

#include <plica/archive.h>

#include <map>
#include <string>
#include <vector>

namespace plica::io {

// What still holds of the opened array under a tensor. An axis keeps its name through views that
// neither split nor merge it, and through work that goes element by element. Attributes stay
// through casts and all that only moves elements.
Details details_of(const Tensor& tensor);

// The names to write: none, or one for each axis.
std::vector<std::string> complete_axes(const Details& details);

// netCDF stores a dimension that has no variable as an array that only this attribute tells apart.
inline constexpr const char* kPlaceholderAttribute = "NAME";
inline constexpr const char* kPlaceholderText =
    "This is a netCDF dimension but not a netCDF variable.";
bool is_placeholder(const Details& details);
// Without netCDF's prefix for a variable that has a dimension's name, but is not its coordinate.
std::string variable_name(const std::string& path);

// Text that was not UTF-8 has lost characters, so such attributes count as unread.
void set_aside_broken_text(Details& details);

// The attributes of each group above any member, by its path. The root's path is "", and its
// attributes include the metadata. Throws unless all names can be paths.
std::map<std::string, Attributes> groups_above(const Archive& archive);
// The reverse: strings among the root's attributes become the archive's metadata.
Archive archive_of_groups(std::string_view format, detail::Origin origin);

// Phrases for what a save cannot take along.
class Losses {
 public:
  void add(const std::string& what, const std::string& member);
  // `kept` is what is written for the member.
  void compare(const std::string& member, const Details& had, const Details& kept);
  // `kept` are the groups that are written.
  void compare(const Archive& archive, const std::map<std::string, Attributes>& kept);

  std::vector<std::string> phrases;
};

}  // namespace plica::io
