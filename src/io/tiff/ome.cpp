#include "io/tiff/ome.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <string>

namespace plica::io {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

// The start of an element.
struct XmlTag {
  std::string_view name;  // Without its namespace.
  std::string_view attributes;
  std::string_view text;  // Up to the next tag.

  std::string_view operator[](std::string_view key) const {
    for (std::string_view rest = attributes;;) {
      const std::size_t open = rest.find_first_of("\"'");
      const std::size_t close = open < rest.size() ? rest.find(rest[open], open + 1) : open;
      if (close == std::string_view::npos) return "";
      std::string_view own = rest.substr(0, open);
      own.remove_prefix(std::min(own.find_first_not_of(kSpaces), own.size()));
      if (own.substr(0, own.find_first_of("= \t\r\n")) == key)
        return rest.substr(open + 1, close - open - 1);
      rest.remove_prefix(close + 1);
    }
  }

  // No product of three of these overflows.
  Index number(std::string_view key, Index otherwise) const {
    const std::string_view digits = (*this)[key];
    std::from_chars(digits.data(), digits.data() + digits.size(), otherwise);
    return std::clamp<Index>(otherwise, 0, Index{1} << 20);
  }
};

// Takes the next tag off the text. Its name is empty if it is an end, a comment or the like.
XmlTag next_tag(std::string_view& rest) {
  const auto take_until = [&](std::size_t end) {
    const std::string_view taken = rest.substr(0, end);
    rest.remove_prefix(taken.size());
    return taken;
  };
  take_until(rest.find('<'));
  if (rest.starts_with("<!--")) return take_until(rest.find("-->")), XmlTag();
  take_until(1);
  XmlTag tag;
  tag.name = take_until(rest.find_first_of(" \t\r\n/>"));
  tag.name.remove_prefix(tag.name.find(':') + 1);
  std::size_t end = 0;
  for (char quote = 0; end < rest.size() && (quote != 0 || rest[end] != '>'); ++end) {
    if (rest[end] == quote || (quote == 0 && (rest[end] == '"' || rest[end] == '\'')))
      quote = quote == 0 ? rest[end] : '\0';
  }
  tag.attributes = take_until(end);
  take_until(1);
  tag.text = take_until(rest.find('<'));
  return tag;
}

// What the XML says of one image.
struct OmePixels {
  XmlTag tag;
  Index samples = 0;  // Of its first channel.
  bool has_data = false;
  std::vector<XmlTag> data = {};  // Those of its `TiffData` that lie in this file.
};

std::vector<OmePixels> pixels_in(std::string_view text) {
  std::vector<OmePixels> images;
  std::string_view own_uuid;
  while (!text.empty()) {
    const XmlTag tag = next_tag(text);
    if (tag.name == "OME") own_uuid = tag["UUID"];
    if (tag.name == "Pixels") images.push_back({tag});
    if (images.empty()) continue;
    OmePixels& image = images.back();
    if (tag.name == "Channel" && image.samples == 0)
      image.samples = tag.number("SamplesPerPixel", 1);
    if (tag.name == "TiffData") image.data.push_back(tag);
    image.has_data |= tag.name == "TiffData";
    if (tag.name == "UUID" && !image.data.empty() && !own_uuid.empty() &&
        tag.text.find(own_uuid) == std::string_view::npos)
      image.data.pop_back();
  }
  return images;
}

// Each page goes to the first plane that asks for it, which also bounds the work.
class PageDealer {
 public:
  explicit PageDealer(Index pages) : is_taken_(pages) {}

  OmeImage image_of(const OmePixels& pixels) {
    const std::string_view order = pixels.tag["DimensionOrder"];
    if (!order.starts_with("XY") || !std::ranges::is_permutation(order, std::string_view("XYZCT")))
      return {};
    OmeImage image;
    Index planes = 1;
    for (std::size_t i = order.size(); i-- > 2;) {
      const Index each = order[i] == 'C' ? std::max<Index>(pixels.samples, 1) : 1;
      const Index size = pixels.tag.number(std::string("Size") + order[i], 1) / each;
      planes *= image.axes.emplace_back(order[i], std::max<Index>(size, 1)).second;
    }
    pages_.clear();
    if (!pixels.has_data) deal(0, next_, planes);
    for (const XmlTag& data : pixels.data) {
      Index plane = 0;
      for (const auto& [letter, size] : image.axes)
        plane = plane * size + data.number(std::string("First") + letter, 0);
      const Index usual = data.number("NumPlanes", data["IFD"].empty() ? planes : 1);
      deal(plane, data.number("IFD", 0),
           std::min(data.number("PlaneCount", usual), planes - plane));
    }
    if (std::ssize(pages_) != planes) return image;
    for (const auto& [plane, page] : pages_) image.pages.push_back(page);
    return image;
  }

 private:
  void deal(Index plane, Index page, Index count) {
    for (next_ = page; count-- > 0 && next_ < std::ssize(is_taken_) && !is_taken_[next_]; ++next_) {
      is_taken_[next_] = true;
      pages_[plane++] = next_;
    }
  }

  std::vector<bool> is_taken_;
  Index next_ = 0;
  std::map<Index, Index> pages_;  // Of the current image, by plane.
};

}  // namespace

std::vector<OmeImage> ome_images(std::string_view text, Index pages) {
  std::vector<OmeImage> images;
  if (!text.starts_with('<') || text.find("OME>") == std::string_view::npos) return images;
  PageDealer dealer(pages);
  for (const OmePixels& pixels : pixels_in(text)) images.push_back(dealer.image_of(pixels));
  return images;
}

}  // namespace plica::io
