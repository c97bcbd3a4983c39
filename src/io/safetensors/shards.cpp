#include "io/safetensors/shards.h"

#include <iconv.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/fail.h"
#include "base/output_file.h"
#include "base/shapes.h"
#include "base/text.h"
#include "io/endings.h"
#include "io/foreign.h"
#include "io/input.h"
#include "io/json.h"
#include "io/npz/npz.h"
#include "io/npz/zip_reader.h"
#include "io/pytorch/pytorch.h"
#include "io/safetensors/safetensors.h"
#include "io/stored.h"

namespace plica::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kParameters = "total_parameters";

bool is_utf16(std::string_view text) {
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
}

// As Windows PowerShell writes it. What does not convert is left off, and the JSON then ends early.
std::string from_utf16(std::string text) {
  std::string converted(2 * text.size(), '\0');
  char* from = text.data();
  char* to = converted.data();
  std::size_t left = text.size();
  std::size_t room = converted.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail("the index is UTF-16; save it as UTF-8");
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  converted.resize(converted.size() - room);
  return converted;
}

std::string text_of(const OpenedFile& index) {
  if (index.opened_size() > kLongestDirectory)
    fail("the index has {} bytes, beyond the limit of {}", index.opened_size(), kLongestDirectory);
  std::string text = index.read_some(0, index.opened_size());
  return is_utf16(text) ? from_utf16(std::move(text)) : text;
}

std::vector<std::pair<std::string, std::string>> weight_map_of(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> shards;
  bool found = false;
  walk_json(text, "index", [&](std::span<const std::string> keys, JsonValue value) {
    if (keys.empty() || keys[0] != "weight_map") return;
    found = true;
    if (value.kind != (keys.size() == 1 ? JsonValue::Kind::kObject : JsonValue::Kind::kString)) {
      fail("the index is damaged: weight_map must map names to files");
    }
    if (std::ssize(shards) == kMostMembers)
      fail("it has more than {} tensors, the limit", kMostMembers);
    if (keys.size() > 1) shards.emplace_back(keys[1], std::move(value.text));
  });
  if (!found)
    fail("this is JSON, but has no weight_map; give the file that ends in .safetensors{}",
         kIndexEnding);
  return shards;
}

void read_notes(std::string_view text, Origin& origin) {
  std::map<std::string, JsonCopy> metadata;
  std::map<std::string, JsonCopy> others;
  bool has_metadata = false;
  walk_json(text, "index", [&](std::span<const std::string> keys, const JsonValue& value) {
    if (keys.empty() || keys[0] == "weight_map") return;
    if (keys[0] != "metadata") {
      others[keys[0]].add(keys.subspan(1), value);
    } else if (keys.size() == 1) {
      has_metadata = value.kind == JsonValue::Kind::kObject;
    } else if (has_metadata) {
      metadata[keys[1]].add(keys.subspan(2), value);
    }
    if (std::ssize(metadata) + std::ssize(others) > kMostMembers)
      fail("the metadata has more than {} entries, the limit", kMostMembers);
  });
  for (const auto& [key, copy] : metadata) origin.metadata[key] = copy.text();
  for (const auto& [key, copy] : others) origin.others[key] = copy.text();
}

Index elements_in(const Archive& archive) {
  Index elements = 0;
  for (const std::string& name : archive.names()) {
    elements = checked_add("its size", elements,
                           checked_numel("its size", archive.member(name).describe().shape));
  }
  return elements;
}

Archive shard_in(const Opened& opened, const Request& request) {
  if (is_safetensors(opened.head)) return read_safetensors(opened.file, request);
  if (is_legacy_pytorch(opened.head)) return read_legacy_pytorch(opened.file, request);
  if (!is_zip(opened.head)) fail("{}", describe_foreign(opened.head));
  const auto zip = std::make_shared<ZipReader>(opened.file);
  if (!is_pytorch(*zip)) fail("this zip file has no data.pkl; a shard is safetensors or PyTorch's");
  return read_pytorch(zip, request);
}

Archive read_shard(const fs::path& folder, const std::string& name, const Request& request) {
  const fs::path relative(name);
  if (name.empty() || name.find('\0') != std::string::npos || relative.is_absolute() ||
      std::ranges::count(relative, "..") > 0) {
    fail("the index names the shard {}, which is outside its folder", in_quotes_shortened(name));
  }
  const std::string path = folder / relative;
  return in_context([&] { return "its shard " + in_quotes_shortened(name); },
                    [&] {
                      if (std::error_code ignored; fs::is_other(path, ignored))
                        fail("this is a pipe or a device");
                      const Opened opened = open_input(path, nullptr);
                      return while_unchanged(*opened.file,
                                             [&] { return shard_in(opened, request); });
                    });
}

}  // namespace

// Before the brace may come spaces, a byte-order mark, and the null bytes of UTF-16.
bool is_shard_index(std::string_view head) {
  const std::size_t first = head.find_first_not_of(
      std::string_view(" \t\r\n\0\xEF\xBB\xBF\xFE\xFF", is_utf16(head) ? 10 : 8));
  return first != std::string_view::npos && head[first] == '{';
}

std::vector<std::pair<std::string, std::string>> weight_map_in(const OpenedFile& index) {
  return weight_map_of(text_of(index));
}

Archive read_shards(const std::shared_ptr<const OpenedFile>& index, const Request& request) {
  const std::string& path = index->path();
  const fs::path folder = folder_of(path);
  std::map<fs::path, Archive> shards;
  const std::string text = text_of(*index);
  Archive all;
  for (const auto& [name, file] : weight_map_of(text)) {
    const auto [entry, is_new] = shards.try_emplace(fs::path(file).lexically_normal());
    if (is_new) entry->second = read_shard(folder, file, request);
    if (all.contains(name))
      fail("the index is damaged: {} is there twice", in_quotes_shortened(name));
    if (!entry->second.contains(name)) {
      fail("the index puts {} in {}, which lacks it; the files are not from one save",
           in_quotes_shortened(name), in_quotes_shortened(file));
    }
    all.set(name, entry->second.member(name));
  }
  // A save replaces the index before any shard that it names.
  if (identity_of(path) != index->identity())
    throw OSError("the checkpoint was replaced while it was opened; try again", ESTALE);
  // Merging must not lose what the index leaves out.
  const Archive listed = all;
  for (const auto& [file, shard] : shards) {
    all.metadata.insert(shard.metadata.begin(), shard.metadata.end());
    for (const std::string& name : shard.names()) {
      if (listed.contains(name)) continue;
      if (all.contains(name))
        fail("two shards hold {}, and the index does not say which counts",
             in_quotes_shortened(name));
      all.set(name, shard.member(name));
    }
  }
  Origin origin{{index}};
  read_notes(text, origin);
  if (origin.metadata.contains(kParameters)) origin.elements = elements_in(all);
  for (const auto& [file, shard] : shards)
    origin.files.push_back(Stored::origin_of(shard)->files[0]);
  Archive merged = Stored::empty_archive(
      shards.empty() ? kSafetensorsFormat : std::string_view(shards.begin()->second.format()),
      std::move(origin));
  merged.metadata = all.metadata;
  for (const std::string& name : all.names()) merged.set(name, all.member(name));
  return merged;
}

std::vector<Shard> split_into_shards(const std::string& path, const Archive& archive, Index size) {
  std::vector<Shard> shards(1);
  Index held = 0;
  for (const std::string& name : archive.names()) {
    const Index bytes = archive.member(name).describe().bytes;
    if (shards.back().archive.size() > 0 && bytes > size - held) {
      shards.emplace_back();
      held = 0;
    }
    shards.back().archive.set(name, archive.member(name));
    held += bytes;
  }
  const std::size_t dot = path.rfind('.');
  for (std::size_t i = 0; i < shards.size(); ++i) {
    shards[i].path = fmt::format("{}-{:05}-of-{:05}{}", path.substr(0, dot), i + 1, shards.size(),
                                 path.substr(dot));
    shards[i].archive.metadata = archive.metadata;
  }
  return shards;
}

std::string index_text(const std::vector<Shard>& shards, const Archive& whole) {
  Index total = 0;
  std::string map;
  for (const auto& [path, archive] : shards) {
    const std::string file = json_string(fs::path(path).filename());
    for (const std::string& name : archive.names()) {
      total += archive.member(name).describe().bytes;
      map += fmt::format("{}\n    {}: {}", map.empty() ? "" : ",", json_string(name), file);
    }
  }
  Origin notes = Stored::origin_of(whole) != nullptr ? *Stored::origin_of(whole) : Origin();
  notes.metadata["total_size"] = std::to_string(total);
  // Its writer may have left out buffers, so its count stands for as long as it can be right.
  if (notes.metadata.contains(kParameters) && elements_in(whole) != notes.elements)
    notes.metadata[kParameters] = std::to_string(elements_in(whole));
  const auto entry = [](const auto& pair) { return json_string(pair.first) + ": " + pair.second; };
  std::string others;
  for (const auto& pair : notes.others) others += "  " + entry(pair) + ",\n";
  return fmt::format("{{\n  \"metadata\": {{\n    {}\n  }},\n{}  \"weight_map\": {{{}\n  }}\n}}\n",
                     joined(notes.metadata, ",\n    ", entry), others, map);
}

}  // namespace plica::io
