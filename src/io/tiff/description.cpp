#include "io/tiff/description.h"

#include <algorithm>
#include <charconv>

#include "base/fail.h"
#include "base/shapes.h"
#include "io/chunked/attributes.h"
#include "io/chunked/travel.h"

namespace plica::io {
namespace {

constexpr std::pair<char, const char*> kImageJAxes[] = {
    {'T', "frames"}, {'Z', "slices"}, {'C', "channels"}};
constexpr const char* kTextAttribute = "description";

Index count_in(std::string_view text) {
  Index count = 1;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return std::max<Index>(count, 1);
}

// The shape and names of a stack, without axes of size 1 before those of a page.
struct StackAxes {
  void add(char letter, Index size) {
    if (size == 1) return;
    shape.push_back(size);
    letters += letter;
  }
  void finish(const Shape& page, const std::string& page_axes, StackDescription& stack) {
    for (const Index size : page) shape.push_back(size);
    stack.shape = shape;
    for (const char letter : letters + page_axes) stack.details.axes.emplace_back(1, letter);
  }

  Shape shape;
  std::string letters;
};

void read_shaped(Json object, StackDescription& stack) {
  Shape shape;
  for (const Json& size : object["shape"]) {
    if (!size.is_number_unsigned() || size >= Index{1} << 62 || shape.size() == kMaxRank) return;
    shape.push_back(size.get<Index>());
  }
  stack.shape = shape;
  stack.may_be_one_piece = object["truncated"] == true;
  if (const Json& axes = object["axes"]; axes.is_string()) {
    for (const char letter : axes.get<std::string>()) stack.details.axes.emplace_back(1, letter);
  }
  if (const Json& names = object["dimension_names"]; names.is_array()) {
    stack.details.axes.clear();
    for (const Json& name : names) stack.details.axes.push_back(name.is_string() ? name : "");
  }
  if (stack.details.axes.size() != shape.size()) stack.details.axes.clear();
  for (const char* const key : {"shape", "truncated", "axes", "dimension_names"}) object.erase(key);
  stack.details.attributes = attributes_in(object);
}

// Lines of `key=value`.
StackAxes read_imagej(std::string_view text, Attributes& attributes) {
  std::map<std::string, std::string> entries;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (const std::size_t equals = line.find('='); equals != std::string_view::npos)
      entries[std::string(line.substr(0, equals))] = line.substr(equals + 1);
  }
  std::string order = entries["order"];
  if (!std::ranges::is_permutation(order, std::string_view("czt"))) order = "czt";
  StackAxes axes;
  for (std::size_t i = order.size(); i-- > 0;) {
    const auto& [letter, key] = kImageJAxes[std::string_view("tzc").find(order[i])];
    axes.add(letter, count_in(entries[key]));
    entries.erase(key);
  }
  if (axes.shape.empty()) axes.add('I', count_in(entries["images"]));
  for (const char* const key : {"ImageJ", "images", "hyperstack", "order"}) entries.erase(key);
  for (const auto& [key, value] : entries) {
    const Json parsed = Json::parse(value, nullptr, false);
    attributes[key] = {json_text(parsed.is_number() || parsed.is_boolean() ? parsed : Json(value))};
  }
  return axes;
}

// None unless the axes are among ImageJ's, in its order, and each attribute fits on a line.
std::optional<std::string> imagej_text(const Shape& shape, bool is_colour, const Details& details) {
  std::string entries;
  std::size_t axis = 0;
  for (const auto& [letter, key] : kImageJAxes) {
    if (axis < details.axes.size() && details.axes[axis] == std::string(1, letter) &&
        shape[axis] > 1)
      entries += fmt::format("{}={}\n", key, shape[axis++]);
  }
  std::vector<std::string> page = {"Y", "X", "S"};
  page.resize(is_colour ? 3 : 2);
  if (!std::ranges::equal(std::span(details.axes).subspan(axis), page)) return std::nullopt;
  for (const auto& [key, attribute] : details.attributes) {
    const Json value = parse_json(attribute.json, "attribute");
    const std::string line =
        key + '=' + (value.is_string() ? value.get<std::string>() : attribute.json);
    Attributes again;
    if (!read_imagej(line, again).shape.empty() || again.size() != 1 ||
        again[key].json != attribute.json)
      return std::nullopt;
    entries += line + '\n';
  }
  return fmt::format("ImageJ=1.11a\nimages={}\nhyperstack=true\n{}", product(shape, 0, axis),
                     entries);
}

}  // namespace

StackDescription::StackDescription(const std::string& text, const Shape& page,
                                   const std::string& page_axes, const OmeImage* image) {
  if (text.starts_with("ImageJ=")) {
    may_be_one_piece = true;
    StackAxes axes = read_imagej(text, details.attributes);
    // Some writers count the samples of a pixel as channels.
    const std::size_t samples = page_axes.find('S');
    if (const std::size_t at = axes.letters.find('C');
        at != std::string::npos && samples == 0 && axes.shape[at] == page[samples]) {
      axes.shape.erase(&axes.shape[at]);
      axes.letters.erase(at, 1);
    }
    axes.finish(page, page_axes, *this);
    return;
  }
  if (text.starts_with('{') && text.find("\"shape\":") != std::string::npos) {
    try {
      Json object = parse_json(text, "description");
      if (object["shape"].is_array()) read_shaped(std::move(object), *this);
    } catch (const ValueError&) {  // NOLINT(bugprone-empty-catch): it is plain text, then.
    }
    if (shape) return;
  }
  if (!text.empty()) details.attributes[kTextAttribute] = {json_text(text)};
  if (image == nullptr) return;
  StackAxes axes;
  for (const auto& [letter, size] : image->axes) axes.add(letter, size);
  axes.finish(page, page_axes, *this);
}

std::string description_for(const Shape& shape, DType dtype, bool is_colour,
                            const Details& details) {
  if (dtype == uint8 || (!is_colour && (dtype == uint16 || dtype == float32))) {
    if (const auto text = imagej_text(shape, is_colour, details)) return *text;
  }
  Json object = object_of(details.attributes);
  for (const char* const key : {"shape", "truncated", "axes", "dimension_names"}) {
    if (object.contains(key))
      fail("TIFF keeps its own \"{}\"; drop that attribute, or save as Zarr", key);
  }
  const std::vector<std::string> names = complete_axes(details);
  std::string letters;
  for (const std::string& name : names) letters += name;
  if (!names.empty()) {
    letters.size() == names.size() ? object["axes"] = letters : object["dimension_names"] = names;
  }
  object["shape"] = std::vector<Index>(shape.begin(), shape.end());
  return json_text(object);
}

}  // namespace plica::io
