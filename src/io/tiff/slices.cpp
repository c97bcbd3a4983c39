#include <algorithm>
#include <climits>

#include "base/text.h"
#include "io/chunked/formats.h"
#include "io/endings.h"
#include "io/opened_folder.h"
#include "io/stored.h"
#include "io/tiff/tiff_reader.h"
#include "runtime/chunks/chunked_file.h"

namespace plica::io {
namespace {

// Text that sorts as the name does when its runs of digits count as numbers.
std::string natural_key(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789";
  std::string key;
  while (!name.empty()) {
    const std::size_t digits = std::min(name.find_first_not_of(kDigits), name.size());
    if (digits > 0) key.append(NAME_MAX - std::min<std::size_t>(digits, NAME_MAX), '0');
    key += name.substr(0, std::max<std::size_t>(digits, 1));
    name.remove_prefix(std::max<std::size_t>(digits, 1));
  }
  return key;
}

// Hidden files include the "._" twins that macOS leaves on other systems' disks.
std::vector<std::string> slice_names(const OpenedFolder& folder) {
  std::multimap<std::string, std::string> sorted;
  for (const std::string& name : folder.names_in("")) {
    if (!name.starts_with('.') && names_tiff(name)) sorted.emplace(natural_key(name), name);
  }
  std::vector<std::string> names;
  names.reserve(sorted.size());
  for (const auto& entry : sorted) names.push_back(entry.second);
  return names;
}

std::shared_ptr<const StoredArray> slice_in(const OpenedFolder& folder, const std::string& name) {
  std::optional<File> file = folder.open(name);
  if (!file) throw OSError("it has gone", ENOENT);
  return only_stack_in(std::make_shared<OpenedFile>(std::move(*file), folder.path() + '/' + name));
}

Shape with_first(Index size, Shape shape) {
  shape.insert(shape.begin(), size);
  return shape;
}

class Slices final : public StoredArray {
 public:
  Slices(std::unique_ptr<OpenedFolder> folder, std::vector<std::string> names,
         const StoredArray& first)
      : StoredArray(in_quotes(folder->path()), first.dtype,
                    with_first(std::ssize(names), first.layout.shape()),
                    with_first(1, first.layout.shape())),
        folder_(std::move(folder)),
        names_(std::move(names)) {
    details = first.details;
    details.chunks = chunk;
    if (!details.axes.empty()) details.axes.insert(details.axes.begin(), "");
  }

  // Each file is checked as it is read.
  void check_unchanged() const override {}

 private:
  std::string chunk_name(const Indices& place) const override {
    return "slice " + in_quotes_shortened(names_[place[0]]);
  }

  bool read_chunk(const Indices& place, std::span<std::byte> into) const override {
    const std::shared_ptr<const StoredArray> slice = slice_in(*folder_, names_[place[0]]);
    if (slice->dtype != dtype || with_first(1, slice->layout.shape()) != chunk) {
      fail("it holds {} {}, unlike the first slice, {}; move one of them away", name(slice->dtype),
           to_string(slice->layout.shape()), in_quotes_shortened(names_[0]));
    }
    ChunkedFile(slice).read(0, std::ssize(into), into.data());
    slice->check_unchanged();
    return false;
  }

  std::unique_ptr<OpenedFolder> folder_;
  std::vector<std::string> names_;
};

}  // namespace

bool has_slices(const std::string& folder) {
  std::error_code ignored;
  return std::filesystem::is_directory(folder, ignored) &&
         !slice_names(OpenedFolder(folder)).empty();
}

Archive read_slices(const std::string& folder, const Request& request) {
  Origin origin;
  origin.is_one_array = true;
  Archive archive = Stored::empty_archive("tiff", std::move(origin));
  archive.set("", chunked_member(in_quotes(folder), request, [&] {
                auto opened = std::make_unique<OpenedFolder>(folder);
                std::vector<std::string> names = slice_names(*opened);
                if (names.empty()) throw OSError("its slices have gone", ENOENT);
                const auto first = in_context([&] { return in_quotes_shortened(names[0]); },
                                              [&] { return slice_in(*opened, names[0]); });
                return std::make_shared<Slices>(std::move(opened), std::move(names), *first);
              }));
  return archive;
}

}  // namespace plica::io
