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

// The axis of `base` along which that axis of a view over the same elements runs.
std::optional<std::size_t> axis_under(const View& base, Index size, Index stride) {
  const Shape sizes = base.shape();
  const Strides strides = base.strides();
  for (std::size_t i = 0; i < sizes.size() && stride != 0; ++i) {
    if (sizes[i] > 1 && stride % strides[i] == 0 && (size - 1) * (stride / strides[i]) < sizes[i])
      return i;
  }
  return std::nullopt;
}

Names names_through(const View& view, const View& base, const Names& names) {
  if (names.empty()) return {};
  const Shape sizes = view.shape();
  std::vector<std::vector<std::size_t>> over(names.size());
  Names result(sizes.size());
  std::vector<std::size_t> short_axes;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Index size = sizes[i];
    if (size < 2) {
      short_axes.push_back(i);
    } else if (const auto axis = axis_under(base, size, std::abs(view.strides()[i]))) {
      over[*axis].push_back(i);
    }
  }
  std::vector<std::size_t> unused;
  for (std::size_t axis = 0; axis < names.size(); ++axis) {
    if (over[axis].size() == 1) result[over[axis][0]] = names[axis];
    if (over[axis].empty()) unused.push_back(axis);
  }
  // The strides of short axes say nothing, so those take the names that are left, in order.
  if (unused.size() > short_axes.size())
    std::erase_if(unused, [&](std::size_t axis) { return base.shape()[axis] > 1; });
  for (std::size_t i = 0; i < unused.size() && unused.size() == short_axes.size(); ++i)
    result[short_axes[i]] = names[unused[i]];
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
      return {array.details, {array.layout.top(), array.dtype}};
    }
    const Node* const node = source.pending.get();
    if (node == nullptr || !node->below.has_file) return {};
    if (!found_.contains(node)) found_[node] = of(*node);
    return found_[node];
  }

  Found of(const Node& node) {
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

bool is_placeholder(const Details& details) {
  const auto found = details.attributes.find(kPlaceholderAttribute);
  return found != details.attributes.end() &&
         found->second.starts_with("\"This is a netCDF dimension but not a netCDF variable");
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
