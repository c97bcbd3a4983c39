#include "io/chunked/groups.h"

#include <algorithm>

#include "base/text.h"
#include "io/chunked/attributes.h"
#include "io/chunked/stored_array.h"
#include "io/stored.h"

namespace plica::io {
namespace {

bool can_be_path(const std::string& name) {
  const std::string parts = '/' + name + '/';
  const auto has = [&](std::string_view text) { return parts.find(text) != std::string::npos; };
  return !has("//") && !has("/./") && !has("/../") && !has("/zarr.json/") && !has("/.z") &&
         !has({"\0", 1}) && std::ranges::count(name, '/') < kDeepestGroup;
}

// Without the root.
std::vector<std::string> paths_above(const std::string& name) {
  std::vector<std::string> paths;
  for (std::size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1))
    paths.push_back(name.substr(0, end));
  return paths;
}

bool permute_list(Json& list, const Axes& order) {
  if (!list.is_array() || list.size() != order.size()) return false;
  const Json before = list;
  for (std::size_t i = 0; i < order.size(); ++i) list[i] = before[order[i]];
  return true;
}

bool permute_transformations(Json& owner, const Axes& order) {
  constexpr const char* kKey = "coordinateTransformations";
  return !owner.contains(kKey) || std::ranges::all_of(owner[kKey], [&](Json& step) {
    if (!step.contains("type") || step["type"] == "identity") return step.contains("type");
    return (step["type"] == "scale" || step["type"] == "translation") &&
           permute_list(step[step["type"].get<std::string>()], order);
  });
}

// OME-Zarr wants time first and space last.
bool permute_axes(Json& axes, const Axes& order) {
  const auto rank = [](const Json& axis) {
    const Json& type = axis.contains("type") ? axis["type"] : axis;
    if (type == "time" || type == "t") return 0;
    return type == "space" || type == "z" || type == "y" || type == "x" ? 2 : 1;
  };
  return permute_list(axes, order) && std::ranges::is_sorted(axes, {}, rank);
}

// One pyramid loses the levels that are not written. The others must all have the same permutation.
bool update_pyramid(Json& pyramid, const std::string& prefix, const Archive& archive,
                    const Permutations& permutations) {
  if (!pyramid.contains("datasets")) return false;
  Json levels = Json::array();
  const Axes* order = nullptr;
  for (Json& level : pyramid["datasets"]) {
    if (!level.contains("path") || !level["path"].is_string()) return false;
    const std::string name = prefix + level["path"].get<std::string>();
    if (!archive.contains(name)) continue;
    const auto found = permutations.find(name);
    if (found == permutations.end() || (order != nullptr && *order != found->second)) return false;
    order = &found->second;
    if (!std::ranges::is_sorted(*order) && !permute_transformations(level, *order)) return false;
    levels.push_back(level);
  }
  pyramid["datasets"] = levels;
  return order != nullptr &&
         (std::ranges::is_sorted(*order) ||
          (permute_axes(pyramid["axes"], *order) && permute_transformations(pyramid, *order)));
}

}  // namespace

Groups groups_of(const Archive& archive) {
  Groups groups = {{"", {}}};
  for (const std::string& name : archive.names()) {
    if (!can_be_path(name))
      fail("the name {} cannot be a path within the file; rename it", in_quotes_shortened(name));
    for (const std::string& path : paths_above(name)) {
      if (archive.contains(path)) {
        fail("{} would be both an array and the group of {}; rename one", in_quotes_shortened(path),
             in_quotes_shortened(name));
      }
      groups[path];
    }
  }
  const Origin none;
  const Origin& origin = Stored::origin_of(archive) ? *Stored::origin_of(archive) : none;
  for (const std::string& bare : origin.bare_groups) {
    const std::vector<std::string> paths = paths_above(bare + '/');
    if (!can_be_path(bare) ||
        std::ranges::any_of(paths, [&](const std::string& path) { return archive.contains(path); }))
      continue;
    for (const std::string& path : paths) groups[path];
  }
  for (const auto& [path, attributes] : origin.groups) {
    if (groups.contains(path)) groups[path] = attributes;
  }
  for (const auto& [key, text] : archive.metadata) {
    const auto had = origin.root_strings.find(key);
    const bool is_same = had != origin.root_strings.end() && had->second.json == json_text(text);
    groups[""][key] = is_same ? had->second : Attribute{json_text(text)};
  }
  return groups;
}

Archive archive_of_groups(std::string_view format, Origin origin,
                          const std::vector<std::string>& names) {
  std::map<std::string, std::string> metadata;
  std::erase_if(origin.groups[""], [&](const auto& attribute) {
    if (!attribute.second.json.starts_with('"')) return false;
    metadata[attribute.first] = Json::parse(attribute.second.json).template get<std::string>();
    origin.root_strings.insert(attribute);
    return true;
  });
  for (const auto& group : origin.groups) origin.bare_groups.insert(group.first);
  origin.bare_groups.erase("");
  for (const std::string& name : names) {
    for (const std::string& path : paths_above(name)) origin.bare_groups.erase(path);
  }
  Archive archive = Stored::empty_archive(format, std::move(origin));
  archive.metadata = std::move(metadata);
  for (const std::string& name : names)
    archive.set(name, Stored::origin_of(archive)->members.at(name));
  return archive;
}

// From version 0.5 on, the description lies within the attribute "ome".
void update_images(Groups& groups, const Archive& archive, const Permutations& permutations) {
  for (auto& [path, attributes] : groups) {
    const std::string prefix = path.empty() ? "" : path + '/';
    for (const std::string key : {"multiscales", "ome"}) {
      if (!attributes.contains(key) || attributes[key].json.empty()) continue;
      Json value = parse_json(attributes[key].json, "attribute");
      if (key == "ome" && !value.contains("multiscales")) continue;
      const auto update = [&](Json& pyramid) {
        return update_pyramid(pyramid, prefix, archive, permutations);
      };
      Json& pyramids = key == "ome" ? value["multiscales"] : value;
      if (!pyramids.is_array()) continue;
      if (std::ranges::all_of(pyramids, update)) {
        attributes[key] = {json_text(value)};
      } else {
        attributes.erase(key);
        attributes.erase("omero");
      }
    }
  }
}

}  // namespace plica::io
