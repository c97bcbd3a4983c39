#include "io/chunked/travel.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "graph/kinds/conversion.h"
#include "graph/lock.h"
#include "io/chunked/attributes.h"
#include "io/chunked/stored_array.h"
#include "io/stored.h"
#include "runtime/chunks/chunked_file.h"

namespace plica::io {
namespace {

using Names = std::vector<std::string>;

// Whether the axis of a view runs along axis `i` of the one under it. A short one keeps its stride.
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

Names names_through(const View& view, const View& base, const Names& names) {
  if (names.empty() || (view.shape() == base.shape() && view.strides() == base.strides()))
    return names;
  const std::vector<View::Axis> axes = axes_of(view);
  const std::vector<View::Axis> below = axes_of(base);
  Names result(axes.size());
  std::vector<int> claims(axes.size(), 0);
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
    const std::vector<std::size_t>& found = along[along[0].empty()];
    if (!is_cut && found.size() == 1) result[found[0]] = claims[found[0]]++ == 0 ? names[k] : "";
  }
  return result;
}

class DetailsFinder {
 public:
  Details of(const Operand& operand) {
    auto [details, base] = of(*operand.source);
    const bool is_plain = operand.is_strided() && base.dtype == operand.dtype;
    if (base.dtype != operand.dtype) details.attributes.clear();
    details.axes =
        is_plain ? names_through(operand.layout.top(), base.view, details.axes) : Names();
    return details;
  }

 private:
  struct Base {
    View view;
    std::optional<DType> dtype;
  };
  using Found = std::pair<Details, Base>;

  Found of(const Source& source) {
    if (const ChunkedFile* const file = ChunkedFile::of(source.memory.file)) {
      const auto& array = dynamic_cast<const StoredArray&>(*file->array());
      return {array.details, {array.opened_layout().top(), array.dtype}};
    }
    const Node* const node = source.pending.get();
    if (node == nullptr || !node->below.has_file) return {};
    if (!found_.contains(node)) found_[node] = of(*node);
    return found_[node];
  }

  Found of(const Node& node) {
    if (node.only_moves() && node.operands[0].dtype == node.dtype) {
      Details details = of(node.operands[0]);
      const Shape shape = node.operands[0].layout.shape();
      const bool is_copy =
          node.operands.size() == 1 && node.with_operands(node.operands, node.size);
      if (!is_copy) details.axes.clear();
      return {details, {View(shape), node.dtype}};
    }
    if (!node.with_operands(node.operands, node.size)) return {};
    const Base base{View(node.operands[0].layout.shape()), node.dtype};
    if (dynamic_cast<const Conversion*>(&node) != nullptr) return {of(node.operands[0]), base};
    Details details;
    for (const Operand& operand : node.operands) {
      const Names names = of(operand).axes;
      if (details.axes.empty()) details.axes = names;
      if (!names.empty() && std::ranges::count(names, "") == 0 && names != details.axes) {
        if (std::ranges::count(details.axes, "") == 0) return {};
        details.axes = names;
      }
    }
    return {details, base};
  }

  std::map<const Node*, Found> found_;
};

void check_path(const std::string& name) {
  const std::string parts = '/' + name + '/';
  const auto has = [&](std::string_view text) { return parts.find(text) != std::string::npos; };
  if (has("//") || has("/./") || has("/../") || has("/zarr.json/") || has("/.z") ||
      has({"\0", 1}) || std::ranges::count(name, '/') >= kDeepestGroup) {
    fail("the name {} cannot be a path within the file; rename it", in_quotes_shortened(name));
  }
}

}  // namespace

Details details_of(const Tensor& tensor) {
  const Operand top = Internals::operand("save", tensor);
  const GraphLock lock;
  Details details = DetailsFinder().of(top);
  if (std::ranges::count(details.axes, "") == std::ssize(details.axes)) details.axes.clear();
  return details;
}

std::vector<std::string> complete_axes(const Details& details) {
  Names names = details.axes;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) names[i] = fmt::format("dim_{}", i);
  }
  return names;
}

void set_aside_broken_text(Details& details) {
  std::erase_if(details.attributes, [&](const auto& attribute) {
    if (attribute.second.find("\uFFFD") == std::string::npos) return false;
    details.unread.push_back(attribute.first);
    return true;
  });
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
         found->second.starts_with('"' + std::string(kPlaceholderText));
}

std::map<std::string, Attributes> groups_above(const Archive& archive) {
  std::map<std::string, Attributes> groups = {{"", {}}};
  for (const std::string& name : archive.names()) {
    check_path(name);
    for (std::size_t end = name.find('/'); end != std::string::npos;
         end = name.find('/', end + 1)) {
      const std::string path = name.substr(0, end);
      if (archive.contains(path)) {
        fail("{} would be both an array and the group of {}; rename one", in_quotes_shortened(path),
             in_quotes_shortened(name));
      }
      groups[path];
    }
  }
  for (const auto& [path, attributes] : archive.groups()) {
    if (groups.contains(path)) groups[path] = attributes;
  }
  for (const auto& [key, text] : archive.metadata) groups[""][key] = json_text(text);
  return groups;
}

Archive archive_of_groups(std::string_view format, Origin origin) {
  std::map<std::string, std::string> metadata;
  std::erase_if(origin.groups[""], [&](const auto& attribute) {
    if (!attribute.second.starts_with('"')) return false;
    metadata[attribute.first] = Json::parse(attribute.second).template get<std::string>();
    return true;
  });
  Archive archive = Stored::empty_archive(format, std::move(origin));
  archive.metadata = std::move(metadata);
  return archive;
}

void Losses::add(const std::string& what, const std::string& member) {
  phrases.push_back(what + (member.empty() ? "" : " of " + in_quotes_shortened(member)));
}

void Losses::compare(const std::string& member, const Details& had, const Details& kept) {
  Names lost = had.unread;
  for (const auto& [key, text] : had.attributes) {
    if (!kept.attributes.contains(key)) lost.push_back(key);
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
}

void Losses::compare(const Archive& archive, const std::map<std::string, Attributes>& kept) {
  // Whoever takes one array out of an archive expects the rest to stay behind.
  if (archive.contains("") && !archive.is_one_array()) return;
  for (const auto& [path, attributes] : archive.groups()) {
    if (!kept.contains(path)) compare(path.empty() ? "/" : path, {.attributes = attributes}, {});
  }
  if (const Origin* const origin = Stored::origin_of(archive))
    phrases.insert(phrases.end(), origin->unread.begin(), origin->unread.end());
}

}  // namespace plica::io
