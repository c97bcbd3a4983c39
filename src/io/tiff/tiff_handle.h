// Between libtiff, which is C, and plica's files and exceptions.
#pragma once

#include <tiffio.h>

#include <exception>
#include <optional>
#include <string>

#include "base/file.h"

namespace plica::io {

// For one thread at a time. Several may share a file.
class TiffHandle {
 public:
  // `mode` is libtiff's.
  TiffHandle(const File& file, const char* mode);
  TiffHandle(const TiffHandle&) = delete;
  TiffHandle& operator=(const TiffHandle&) = delete;
  ~TiffHandle() { TIFFCleanup(tiff_); }

  TIFF* get() const { return tiff_; }
  // Throws unless `succeeded`, and the library has reported no error since the last check.
  void check(bool succeeded = true);
  // Forgets those errors, as for a page that has been read in spite of them.
  void forgive() { error_.clear(); }

  // Of the current page. `Value` must be the type that the library has for the tag.
  template <class Value>
  std::optional<Value> tag(std::uint32_t number) const {
    Value value{};
    return TIFFGetField(tiff_, number, &value) == 1 ? std::optional(value) : std::nullopt;
  }
  template <class Value>
  void set(std::uint32_t number, Value value) {
    check(TIFFSetField(tiff_, number, value) == 1);
  }

 private:
  template <class Work>
  static tmsize_t transfer(thandle_t self, const Work& work) noexcept;

  const File& file_;
  Index position_ = 0;
  std::string error_;
  std::exception_ptr thrown_;
  TIFF* tiff_ = nullptr;
};

// The tags that travel as attributes of these names, if a page has a resolution.
inline constexpr std::pair<std::uint32_t, const char*> kResolutionTags[] = {
    {TIFFTAG_XRESOLUTION, "x_resolution"}, {TIFFTAG_YRESOLUTION, "y_resolution"}};
inline constexpr const char* kResolutionUnit = "resolution_unit";

}  // namespace plica::io
