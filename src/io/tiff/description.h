// What tifffile, ImageJ and OME say of a stack in the description of its first page.
#pragma once

#include <plica/archive.h>

#include <optional>
#include <string>

#include "io/tiff/ome.h"

namespace plica::io {

struct StackDescription {
  // `page` is the shape of a page as users see it, with those letters for its axes. `image` is the
  // one of OME's that the stack holds, if any.
  StackDescription(const std::string& text, const Shape& page, const std::string& page_axes,
                   const OmeImage* image = nullptr);

  std::optional<Shape> shape;
  Details details;
  // Whether the first page may stand for all, with their values behind its own.
  bool may_be_one_piece = false;
};

// ImageJ's if that can say it all, and else tifffile's. `is_colour` says that the last axis is
// that.
std::string description_for(const Shape& shape, DType dtype, bool is_colour,
                            const Details& details);

}  // namespace plica::io
