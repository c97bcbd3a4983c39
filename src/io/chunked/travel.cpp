#include "io/chunked/travel.h"

#include <algorithm>

#include "base/text.h"
#include "io/chunked/fill_value.h"
#include "io/stored.h"

namespace plica::io {
namespace {

// Zero is what every format assumes, and a mask is reported as the attribute that it is.
bool has_own_fill(const Details& details) {
  const auto mask = details.attributes.find(kMaskAttribute);
  return details.fill.find_first_not_of("[0.,]") != std::string::npos && details.fill != "false" &&
         (mask == details.attributes.end() || mask->second.json != details.fill);
}

}  // namespace

std::vector<std::string> complete_axes(const Details& details) {
  std::vector<std::string> names = details.axes;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) names[i] = fmt::format("dim_{}", i);
  }
  return names;
}

void set_aside_broken_text(Details& details) {
  for (auto& [key, value] : details.attributes) {
    if (value.json.find("\uFFFD") != std::string::npos) value.json.clear();
  }
}

void keep_json(Attributes& attributes) {
  std::erase_if(attributes, [](const auto& attribute) { return attribute.second.json.empty(); });
  for (auto& [key, value] : attributes) value = {value.json};
}

std::string variable_name(const std::string& path) {
  constexpr std::string_view kNoCoordinate = "_nc4_non_coord_";
  const std::size_t last = path.rfind('/') + 1;
  if (!std::string_view(path).substr(last).starts_with(kNoCoordinate)) return path;
  return path.substr(0, last) + path.substr(last + kNoCoordinate.size());
}

bool is_placeholder(const Details& details) {
  const auto found = details.attributes.find(kPlaceholderAttribute);
  return found != details.attributes.end() &&
         found->second.json.starts_with('"' + std::string(kPlaceholderText));
}

Archive variables_of(const Archive& archive) {
  if (is_lone_array(archive)) return archive;
  Archive variables = archive;
  variables.clear();
  const auto is_variable = [&](const std::string& name) {
    return archive.contains(name) && !is_placeholder(archive.member(name).details());
  };
  for (const std::string& name : archive.names()) {
    if (!is_variable(name)) continue;
    const std::string shown = variable_name(name);
    variables.set(shown == name || is_variable(shown) ? name : shown, archive.member(name));
  }
  return variables;
}

void Losses::add(const std::string& what, const std::string& member) {
  phrases.push_back(what + (member.empty() ? "" : " of " + in_quotes_shortened(member)));
}

void Losses::compare(const std::string& member, const Details& had, const Details& kept) {
  std::vector<std::string> lost = had.unread;
  for (const auto& [key, value] : had.attributes) {
    const auto found = kept.attributes.find(key);
    if (found == kept.attributes.end()) {
      lost.push_back(key);
    } else if (value.has_labels && !found->second.has_labels) {
      add("the labels of the attribute " + in_quotes_shortened(key), member);
    }
  }
  if (!lost.empty()) {
    add(fmt::format("the attribute{} {}", lost.size() > 1 ? "s" : "",
                    joined(lost, ", ", in_quotes_shortened)),
        member);
  }
  if (std::ranges::count(had.axes, "") < std::ssize(had.axes) &&
      (kept.axes.empty() || std::ranges::count(kept.axes, "") > std::ranges::count(had.axes, ""))) {
    add("the names of the axes", member);
  }
  if (has_own_fill(had) && kept.fill.empty()) add("the fill value " + had.fill, member);
  if (!had.labels.empty() && kept.labels.empty()) add("the labels of the values", member);
}

void Losses::compare(const Archive& archive, const Groups& kept) {
  const Origin* const origin = Stored::origin_of(archive);
  // Whoever takes one array out of an archive expects the rest to stay behind.
  if (origin == nullptr || (is_lone_array(archive) && !origin->is_one_array)) return;
  for (const auto& [path, attributes] : origin->groups) {
    const auto found = kept.find(path);
    if (found == kept.end() && origin->bare_groups.contains(path))
      add("the group " + in_quotes_shortened(path), "");
    compare(path.empty() ? "/" : path, {.attributes = attributes},
            {.attributes = found == kept.end() ? Attributes() : found->second});
  }
  phrases.insert(phrases.end(), origin->unread.begin(), origin->unread.end());
}

}  // namespace plica::io
