// The input is the description of a TIFF page: ImageJ's, tifffile's or OME's.
#include <algorithm>
#include <set>

#include "fuzzer.h"
#include "io/chunked/travel.h"
#include "io/tiff/description.h"

void plica::testing::fuzz(std::string_view input) {
  constexpr Index kPages = 24;
  const std::string text(input);
  const std::vector<io::OmeImage> images = io::ome_images(text, kPages);
  std::set<Index> taken;
  for (const io::OmeImage& image : images) {
    for (const Index page : image.pages)
      require(page >= 0 && page < kPages && taken.insert(page).second, "a page is not free");
  }
  const std::pair<Shape, std::string> pages[] = {
      {{5, 6}, "YX"}, {{5, 6, 3}, "YXS"}, {{3, 5, 6}, "SYX"}};
  for (const auto& [page, letters] : pages) {
    io::StackDescription said(text, page, letters, images.empty() ? nullptr : images.data());
    if (!said.shape) continue;
    const Shape shape = *said.shape;
    require(said.details.axes.empty() || said.details.axes.size() == shape.size(),
            "the names are not one for each axis");
    io::set_aside_broken_text(said.details);
    io::keep_json(said.details.attributes);
    std::string again;
    if (!accepts([&] { Layout(shape).numel(); }) || !accepts([&] {
          again = io::description_for(shape, uint8, letters == "YXS", said.details);
        }))
      continue;
    if (again.starts_with('{'))
      require(io::StackDescription(again, page, letters).shape == shape, "the shape has changed");
  }
}
