#include "io/tiff/tiff_handle.h"

#include <cstdarg>
#include <cstdio>
#include <limits>
#include <memory>

#include "base/fail.h"
#include "base/text.h"
#include "io/chunked/stored_array.h"

namespace plica::io {

template <class Work>
tmsize_t TiffHandle::transfer(thandle_t self, const Work& work) noexcept {
  TiffHandle& handle = *static_cast<TiffHandle*>(self);
  try {
    return work(handle);
  } catch (...) {
    handle.thrown_ = std::current_exception();
    return -1;
  }
}

TiffHandle::TiffHandle(const File& file, const char* mode) : file_(file) {
  const auto read = [](thandle_t self, void* into, tmsize_t count) {
    return transfer(self, [&](TiffHandle& handle) {
      const Index got = handle.file_.read_up_to(handle.position_, count, into);
      handle.position_ += got;
      return got;
    });
  };
  const auto write = [](thandle_t self, void* from, tmsize_t count) {
    return transfer(self, [&](TiffHandle& handle) {
      handle.file_.write(handle.position_, count, from);
      handle.position_ += count;
      return count;
    });
  };
  const auto seek = [](thandle_t self, toff_t offset, int whence) -> toff_t {
    return transfer(self, [&](TiffHandle& handle) -> Index {
      if (whence != SEEK_SET) offset += whence == SEEK_CUR ? handle.position_ : handle.file_.size();
      if (offset > std::numeric_limits<Index>::max() / 2) return -1;
      return handle.position_ = static_cast<Index>(offset);
    });
  };
  const auto size = [](thandle_t self) -> toff_t {
    return transfer(self, [](const TiffHandle& handle) { return handle.file_.size(); });
  };
  const auto keep_error = [](TIFF*, void* self, const char*, const char* format, va_list values) {
    char text[256];
    std::vsnprintf(text, sizeof text, format, values);
    std::string& error = static_cast<TiffHandle*>(self)->error_;
    if (error.empty()) error = text;
    return 1;
  };
  const auto ignore = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), ignore, this);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kLargestChunk);
  tiff_ = TIFFClientOpenExt(
      "", mode, this, read, write, seek, [](thandle_t) { return 0; }, size, nullptr, nullptr,
      options.get());
  if (tiff_ == nullptr) check(false);
  forgive();
}

void TiffHandle::check(bool succeeded) {
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  if (!succeeded || !error_.empty())
    fail("it is damaged or unusual: libtiff says {}", in_quotes(std::exchange(error_, "")));
}

}  // namespace plica::io
