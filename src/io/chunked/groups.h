// The groups of Zarr and HDF5, on their way from one file to the next.
#pragma once

#include <plica/archive.h>

#include <map>
#include <string>
#include <vector>

namespace plica::io {

// The attributes of each group by its path. The root's path is "".
using Groups = std::map<std::string, Attributes>;

// The groups to write: those above any member, and those that never had one. The root's attributes
// include the metadata. Throws unless all names can be paths.
Groups groups_of(const Archive& archive);
// The reverse, with the origin's members in that order. Strings among the root's attributes become
// the metadata.
Archive archive_of_groups(std::string_view format, detail::Origin origin,
                          const std::vector<std::string>& names);

// By name, the members that are still the archive's own arrays but for an order of their axes.
using Permutations = std::map<std::string, Axes>;
// Rewrites OME-Zarr's description of each image for its arrays, or drops it if it cannot say that.
void update_images(Groups& groups, const Archive& archive, const Permutations& permutations);

}  // namespace plica::io
