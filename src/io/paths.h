// What a path stands for.
#pragma once

#include <plica/files.h>

#include <string>
#include <vector>

#include "base/fail.h"
#include "base/text.h"

namespace plica::io {

template <class Work>
auto naming_the_file(const char* operation, const std::string& path, const Work& work) {
  return in_context([&] { return fmt::format("{} {}", operation, in_quotes(path)); },
                    [&] {
                      if (path.find('\0') != std::string::npos)
                        fail("a file's name cannot hold a null byte");
                      return work();
                    });
}

// Whether it was loaded from a file that is no archive.
inline bool is_one_array(const Archive& archive) {
  return archive.format() == "npy" || archive.format() == "raw";
}

// Whether saving there writes an archive.
bool names_an_archive(const std::string& path);

// The files that `save` would write, or the error that it would give before it began.
std::vector<std::string> files_of_save(const std::string& path, const Archive& archive,
                                       const SaveOptions& options);

}  // namespace plica::io
