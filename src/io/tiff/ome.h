// The images that OME's XML says a TIFF file has.
#pragma once

#include <plica/shape.h>

#include <string_view>
#include <utility>
#include <vector>

namespace plica::io {

struct OmeImage {
  // The letter and the size of each axis outside a page, from the outermost in.
  std::vector<std::pair<char, Index>> axes;
  // The page of each plane, in row-major order. None unless each has one of its own in this file.
  std::vector<Index> pages;
};

// None if the text is no such XML. The file has that many pages.
std::vector<OmeImage> ome_images(std::string_view text, Index pages);

}  // namespace plica::io
