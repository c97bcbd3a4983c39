#include <algorithm>
#include <mutex>

#include "base/output_file.h"
#include "base/text.h"
#include "io/chunked/fill_value.h"
#include "io/chunked/formats.h"
#include "io/chunked/groups.h"
#include "io/chunked/stored_array.h"
#include "io/little_endian.h"
#include "io/opened_folder.h"
#include "io/stored.h"
#include "io/zarr/zarr_metadata.h"
#include "runtime/host_memory.h"

namespace plica::io {
namespace {

namespace fs = std::filesystem;

constexpr Index kIndexEntryBytes = 16;
constexpr Index kMostChunksInShard = Index{1} << 22;
constexpr std::size_t kMostKeptIndexBytes = std::size_t{16} << 20;

Shape permuted(const Shape& sizes, const Axes& order) {
  if (sizes.size() != order.size()) return sizes;
  Shape result;
  for (const Index axis : order) result.push_back(sizes[axis]);
  return result;
}

// Its own axes are in the order of a stored chunk, so that a transposition is only a view.
class ZarrArray final : public StoredArray {
 public:
  ZarrArray(std::shared_ptr<const OpenedFolder> store, const std::string& name, ZarrMetadata facts)
      : StoredArray(place_of_member(store->path(), name), facts.dtype,
                    permuted(facts.shape, facts.order), permuted(facts.chunk, facts.order)),
        store_(std::move(store)),
        prefix_(name.empty() ? "" : name + '/'),
        facts_(std::move(facts)),
        inverse_(facts_.order),
        in_shard_(facts_.shard) {
    for (std::size_t i = 0; i < inverse_.size(); ++i) inverse_[facts_.order[i]] = i;
    layout = layout.permute(inverse_);
    bool is_valid = in_shard_.size() == chunk.size();
    for (std::size_t i = 0; i < chunk.size() && is_valid; ++i) {
      is_valid = in_shard_[i] > 0 && in_shard_[i] % facts_.chunk[i] == 0;
      in_shard_[i] /= facts_.chunk[i];
    }
    if (!is_valid) {
      fail("its metadata is damaged: chunks of {} do not fill shards of {}",
           to_string(facts_.chunk), to_string(facts_.shard));
    }
    if (checked_numel("its shards", in_shard_) > kMostChunksInShard)
      fail("its shards have more than {} chunks, the limit", kMostChunksInShard);
    details = {facts_.chunk,
               facts_.has_shards ? facts_.shard : Shape(),
               {},
               facts_.axes,
               facts_.attributes};
    if (facts_.has_fill) details.fill = json_text(json_of_fill(facts_.fill, false));
    for (const Codec& codec : facts_.codecs) details.codecs.emplace_back(codec.name());
  }

  // Each file is checked as it is read.
  void check_unchanged() const override {}

 private:
  std::string key_of(const Indices& place) const {
    Indices shard = permuted(place, inverse_);
    for (std::size_t i = 0; i < shard.size(); ++i) shard[i] /= in_shard_[i];
    return prefix_ + facts_.key_of(shard);
  }

  std::string chunk_name(const Indices& place) const override {
    const std::string key = in_quotes_shortened(key_of(place));
    return facts_.has_shards
               ? fmt::format("chunk {} in the shard {}", to_string(permuted(place, inverse_)), key)
               : "chunk " + key;
  }

  bool read_chunk(const Indices& place, std::span<std::byte> into) const override {
    const std::string key = key_of(place);
    const std::optional<File> file = store_->open(key);
    std::optional<Range> range;
    if (file) range = facts_.has_shards ? find(*file, key, place) : Range{0, file->size()};
    if (!file || !range) {
      fill_with(into, {static_cast<const std::byte*>(facts_.fill.data()), std::size_t(itemsize)});
      return false;
    }
    if (range->size() > longest_encoding(std::ssize(into)))
      fail("it is damaged: it has {} bytes for values of {}", range->size(), into.size());
    const Buffer stored = allocate_host(range->size());
    file->read(range->begin, range->size(), stored.host());
    store_->check_unchanged(*file);
    decode_bytes(facts_.codecs, {static_cast<const char*>(stored.base), std::size_t(range->size())},
                 into);
    return facts_.is_big_endian;
  }

  // None if the shard lacks that chunk.
  std::optional<Range> find(const File& shard, const std::string& key, const Indices& place) const {
    Index number = 0;
    for (std::size_t i = 0; i < place.size(); ++i)
      number = number * in_shard_[i] + place[inverse_[i]] % in_shard_[i];
    const std::lock_guard lock(mutex_);
    const std::string_view index = index_of(shard, key);
    const std::uint64_t begin = little_endian(index.substr(number * kIndexEntryBytes, 8));
    const std::uint64_t size = little_endian(index.substr(number * kIndexEntryBytes + 8, 8));
    if (begin == kMissingChunk && size == kMissingChunk) return std::nullopt;
    if (const std::uint64_t end = shard.size(); begin > end || size > end - begin)
      fail("it is damaged: the index puts it beyond the end of the shard");
    return Range{static_cast<Index>(begin), static_cast<Index>(begin + size)};
  }

  const std::string& index_of(const File& shard, const std::string& key) const {
    if (const auto found = indices_.find(key); found != indices_.end()) return found->second;
    const Index bytes = product(in_shard_) * kIndexEntryBytes;
    const Index stored = bytes + 4 * std::ssize(facts_.index_codecs);
    if (shard.size() < stored) fail("it is damaged: the shard is too short for its index");
    std::string index(bytes, '\0');
    in_context([] { return "the shard's index"; },
               [&] {
                 decode_bytes(
                     facts_.index_codecs,
                     shard.read_some(facts_.index_is_first ? 0 : shard.size() - stored, stored),
                     std::as_writable_bytes(std::span(index)));
               });
    if (indices_.size() * (index.size() + key.size()) > kMostKeptIndexBytes) indices_.clear();
    return indices_[key] = std::move(index);
  }

  std::shared_ptr<const OpenedFolder> store_;
  std::string prefix_;
  ZarrMetadata facts_;
  Axes inverse_;    // Of the stored order.
  Shape in_shard_;  // The chunks along each axis.

  mutable std::mutex mutex_;
  mutable std::map<std::string, std::string> indices_;
};

class StoreWalker {
 public:
  StoreWalker(const std::string& path, const Request& request)
      : store_(std::make_shared<OpenedFolder>(path)), request_(request) {}

  Archive walk() {
    visit("", 0);
    origin_.is_one_array = origin_.groups.empty();
    origin_.path = store_->path();
    return archive_of_groups("zarr", std::move(origin_), names_);
  }

 private:
  // Null if there is no such file.
  Json document(const std::string& node, const char* name) {
    const std::string path = node.empty() ? name : node + '/' + name;
    std::optional<File> file = store_->open(path);
    if (!file) return {};
    Json object = zarr_document(*file, name);
    if (node.empty()) origin_.files.push_back(std::make_shared<OpenedFile>(std::move(*file), path));
    return object;
  }

  // The array there, or else null, once any group there has been noted.
  std::shared_ptr<const StoredArray> read_node(const std::string& name) {
    if (Json node = document(name, "zarr.json"); !node.is_null()) {
      if (node["zarr_format"] != 3 ||
          (node["node_type"] != "group" && node["node_type"] != "array"))
        fail("its zarr.json describes no array or group of version 3");
      if (node["node_type"] == "array")
        return std::make_shared<ZarrArray>(store_, name, ZarrMetadata::of_version_3(node));
      origin_.groups[name] = attributes_in(node["attributes"]);
    } else if (node = document(name, ".zarray"); !node.is_null()) {
      return std::make_shared<ZarrArray>(
          store_, name, ZarrMetadata::of_version_2(node, document(name, ".zattrs")));
    } else {
      origin_.groups[name] = attributes_in(document(name, ".zattrs"));
      document(name, ".zgroup");
    }
    return nullptr;
  }

  void visit(const std::string& name, int depth) {
    const std::string path = store_->path() + '/' + name;
    if (!is_zarr(path)) {
      origin_.unread.push_back(
          fmt::format("{}, which is no part of Zarr", in_quotes_shortened(name)));
      return;
    }
    if (depth > kDeepestGroup) fail("its groups nest more than {} deep, the limit", kDeepestGroup);
    if (std::ssize(names_) + std::ssize(origin_.groups) >= kMostMembers)
      fail("it has more than {} members, the limit", kMostMembers);
    Member member = chunked_member(place_of_member(store_->path(), name), request_,
                                   [&] { return read_node(name); });
    if (!origin_.groups.contains(name)) {
      names_.push_back(name);
      origin_.members.emplace(name, std::move(member));
      return;
    }
    if (!visited_.insert(identity_of(path)).second)
      fail("links lead to the group {} twice; remove one", in_quotes_shortened(name));
    for (const std::string& child : store_->names_in(name)) {
      const bool is_hidden =
          child[0] == '.' && (is_hidden_name(child) || !is_zarr(fs::path(path) / child));
      if (child != "zarr.json" && !is_hidden) visit(fs::path(name) / child, depth + 1);
    }
  }

  std::shared_ptr<const OpenedFolder> store_;
  const Request& request_;
  Origin origin_;
  std::vector<std::string> names_;
  std::set<std::optional<FileIdentity>> visited_;
};

}  // namespace

Archive read_zarr(const std::string& path, const Request& request) {
  return StoreWalker(path, request).walk();
}

}  // namespace plica::io
