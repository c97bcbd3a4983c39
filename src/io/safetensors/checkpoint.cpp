#include "io/safetensors/checkpoint.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/os_error.h"
#include "base/text.h"
#include "io/endings.h"
#include "io/input.h"
#include "io/stored.h"

namespace plica::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kUsualDigits = 5;

// Whether `name` is "STEM-00001-of-00003.safetensors", with at least so many digits.
bool is_shard_name(std::string_view name, std::string_view stem, std::size_t digits) {
  const auto skip = [&](std::string_view text) {
    const bool is_there = name.starts_with(text);
    if (is_there) name.remove_prefix(text.size());
    return is_there;
  };
  const auto skip_number = [&] {
    const std::string_view number = name.substr(0, name.find_first_not_of("0123456789"));
    return number.size() >= digits && skip(number);
  };
  return skip(stem) && skip("-") && skip_number() && skip("-of-") && skip_number() &&
         name == kSafetensorsEnding;
}

// None if the index is absent or damaged.
std::set<std::string> shards_named_by(const std::string& index) {
  std::set<std::string> names;
  try {
    if (std::error_code ignored; !fs::is_regular_file(index, ignored)) return names;
    if (const auto file = open_input(index, nullptr).file) {
      for (auto& entry : weight_map_in(*file)) names.insert(std::move(entry.second));
    }
  } catch (const MemoryError&) {
    throw;
  } catch (const Error&) {
    names.clear();
  }
  return names;
}

// The index comes first, so that none is left without its shards. It may name any file, and that
// may be another checkpoint's, so it only vouches for other ways to number this one's.
std::vector<std::string> files_of_checkpoint(const std::string& whole) {
  const std::string index = whole + std::string(kIndexEnding);
  const std::string own = fs::path(whole).filename();
  const std::string stem = own.substr(0, own.size() - kSafetensorsEnding.size());
  std::set<std::string> shards = shards_named_by(index);
  std::erase_if(shards, [&](const std::string& name) {
    return !is_shard_name(name, stem, 1) && !is_shard_name(name, own, 1) && !is_hidden_name(name);
  });
  // The standard library's iterator ends the process if it runs out of memory.
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(folder_of(whole).c_str()), closedir);
  while (const dirent* const entry = folder ? readdir(folder.get()) : nullptr) {
    if (is_shard_name(entry->d_name, stem, kUsualDigits)) shards.insert(entry->d_name);
  }
  std::vector<std::string> paths = {index, whole};
  const std::string start = whole.substr(0, whole.size() - own.size());
  for (const std::string& name : shards) paths.push_back(start + name);
  std::error_code ignored;
  std::erase_if(paths,
                [&](const std::string& path) { return !fs::is_regular_file(path, ignored); });
  return paths;
}

// The folder and the name that writing to a path replaces.
using Place = std::pair<std::optional<FileIdentity>, std::string>;
Place place_of(const std::string& path) {
  const fs::path target = follow_links(path);
  return {identity_of(folder_of(target)), target.filename()};
}

std::set<FileIdentity> files_read_for(const Archive& archive) {
  std::set<FileIdentity> files;
  if (const Origin* const origin = Stored::origin_of(archive)) {
    for (const auto& file : origin->files) files.insert(file->identity());
  }
  for (const std::string& name : archive.names()) Stored::of(archive.member(name)).add_files(files);
  return files;
}

}  // namespace

SavedFiles files_to_replace(const std::string& whole, std::vector<std::string> written,
                            const Archive& archive) {
  SavedFiles files{std::move(written), {}, {}};
  std::set<Place> places;
  for (const std::string& path : files.written) places.insert(place_of(path));
  std::vector<std::string> earlier = files_of_checkpoint(whole);
  std::erase_if(earlier, [&](const std::string& path) { return places.contains(place_of(path)); });
  if (earlier.empty()) return files;
  const std::set<FileIdentity> read = files_read_for(archive);
  for (std::string& path : earlier) {
    const std::optional<FileIdentity> identity = identity_of(path);
    (identity && read.contains(*identity) ? files.kept : files.removed).push_back(std::move(path));
  }
  return files;
}

fs::path main_file_of(const std::string& whole) {
  for (const std::string& path : {whole, whole + std::string(kIndexEnding)}) {
    if (std::error_code ignored; fs::is_regular_file(path, ignored)) return path;
  }
  return {};
}

// While shards take the names of old ones, an interim index finds them under their hidden names.
void commit_shards(std::vector<Shard> shards, const Archive& archive,
                   std::span<OutputFile* const> files, OutputFile& index,
                   const std::vector<std::string>& stale) {
  const auto replaces = [](const OutputFile* file) {
    return identity_of(file->target()).has_value();
  };
  if (std::ranges::any_of(files, replaces)) {
    for (std::size_t i = 0; i < files.size(); ++i) shards[i].path = files[i]->hidden_name();
    flush_folder(folder_of(files[0]->target()));
    OutputFile interim(index.target());
    const std::string text = index_text(shards, archive);
    interim.file().write(0, std::ssize(text), text.data());
    interim.commit();
    for (OutputFile* const file : files) file->keep_name();
    for (const std::string& path : stale) unlink(path.c_str());
    for (const OutputFile* const file : files) unlink(file->target().c_str());
  }
  for (OutputFile* const file : files) file->commit();
  index.commit();
  for (OutputFile* const file : files) file->drop_name();
}

void remove_files(const std::vector<std::string>& paths) {
  if (paths.empty()) return;
  std::vector<std::string> left;
  int error = 0;
  for (const std::string& path : paths) {
    if (unlink(path.c_str()) == 0 || errno == ENOENT) continue;
    error = errno;
    left.push_back(path);
  }
  flush_folder(folder_of(paths[0]));
  if (left.empty()) return;
  fail_os(fmt::format("it is saved, but the earlier checkpoint's {} cannot be removed",
                      joined(left, ", ", in_quotes))
              .c_str(),
          error);
}

}  // namespace plica::io
