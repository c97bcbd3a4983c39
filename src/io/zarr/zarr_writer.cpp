#include "base/kinds.h"
#include "base/output_folder.h"
#include "base/shapes.h"
#include "base/text.h"
#include "io/chunked/encoding.h"
#include "io/chunked/fill_value.h"
#include "io/chunked/formats.h"
#include "io/little_endian.h"
#include "io/saving.h"
#include "io/zarr/zarr_metadata.h"

namespace plica::io {
namespace {

std::string prefix_for(const std::string& name) { return name.empty() ? "" : name + '/'; }

std::optional<Codec> zarr_codec(const SaveOptions& options) {
  const bool is_new = options.zarr_format == 3;
  return chosen_codec(options.compress.codec.empty() ? true : options.compress,
                      is_new ? "Zarr 3" : "Zarr 2", "zstd",
                      is_new ? " zstd gzip blosc " : " zstd gzip zlib blosc ");
}

// Takes out of the details what Zarr cannot hold.
ZarrMetadata metadata_for(DType dtype, const Shape& shape, const Chunking& chunking,
                          Details& details, const SaveOptions& options) {
  ZarrMetadata array;
  array.version = options.zarr_format;
  array.dtype = dtype;
  array.shape = shape;
  array.chunk = chunking.chunk;
  array.shard = chunking.shard;
  array.has_shards = chunking.has_shards;
  array.index_codecs = {{Codec::Kind::kCrc32c}};
  if (const std::optional<Codec> codec = zarr_codec(options))
    array.codecs = {{codec->kind, codec->level, itemsize(array.dtype)}};
  array.has_prefix = array.version == 3;
  array.separator = array.version == 3 ? "/" : ".";
  array.axes = complete_axes(details);
  details.labels.clear();
  keep_json(details.attributes);
  array.attributes = details.attributes;
  // Any fill value but the mask would make xarray hide the elements that equal it.
  if (array.fill_is_mask()) details.fill.clear();
  const std::optional<Scalar> fill = fill_value_of(details, dtype);
  const std::byte zero[16] = {};
  array.has_fill = fill.has_value();
  array.fill = fill.value_or(Scalar(dtype, zero));
  return array;
}

void write_documents(const OutputFolder& store, const std::string& name,
                     const std::map<std::string, Json>& files) {
  for (const auto& [file, document] : files) {
    const std::string text = json_text(document, 2) + '\n';
    store.create(prefix_for(name) + file).write(0, std::ssize(text), text.data());
  }
}

void write_chunks(const OutputFolder& store, const std::string& name, const ZarrMetadata& array,
                  const Chunking& chunking, const Tensor& values, Workspace& workspace) {
  const auto create = [&](Index shard) {
    return store.create(prefix_for(name) + array.key_of(unflatten(shard, chunking.grid)));
  };
  const auto put_alone = [&](Index number, std::string_view bytes) {
    const File file = create(number);
    file.write(0, std::ssize(bytes), bytes.data());
    file.start_flushing({0, std::ssize(bytes)});
  };
  const Index in_shard = product(array.shard) / product(array.chunk);
  File shard(-1);
  Index end = 0;
  std::string index;
  const auto put_in_shard = [&](Index number, std::string_view bytes) {
    if (number % in_shard == 0) shard = create(number / in_shard);
    if (chunking.is_beyond(number, array.shape)) {
      index += little_endian(kMissingChunk, 8) + little_endian(kMissingChunk, 8);
    } else {
      shard.write(end, std::ssize(bytes), bytes.data());
      index += little_endian(end, 8) + little_endian(bytes.size(), 8);
      end += std::ssize(bytes);
    }
    if ((number + 1) % in_shard != 0) return;
    std::string room;
    const std::string_view encoded = encode_bytes(array.index_codecs, index, room);
    shard.write(end, std::ssize(encoded), encoded.data());
    shard.start_flushing({0, std::exchange(end, 0)});
    index.clear();
  };
  Encoding encoding{array.codecs, chunking.chunk_bytes, chunking.chunk_bytes, !array.has_shards,
                    put_alone};
  if (array.has_shards) encoding.put = put_in_shard;
  encode_pieces(chunking.in_order(values, array.fill), workspace, encoding);
}

// What a save comes to, once all that can be has been checked.
struct ZarrJob {
  ZarrJob(const std::string& path, const Archive& archive, const SaveOptions& options) {
    if (options.zarr_format != 2 && options.zarr_format != 3)
      fail("the version of Zarr is {}; give 2 or 3", options.zarr_format);
    if (options.zarr_format == 2 && options.shards) fail("Zarr 2 has no shards; write version 3");
    zarr_codec(options);
    check_replaceable(path, is_lone_array(archive), options.zarr_format);
    if (!is_lone_array(archive)) groups = groups_of(archive);
    for (auto& [name, attributes] : groups) keep_json(attributes);
    check_ranks(archive, options);
    for (const std::string& name : archive.names()) {
      const Description array = archive.member(name).describe();
      arrays.emplace_back(name, Chunking(array, options));
      bytes = checked_add("its size", bytes, arrays.back().second.bytes);
      if (options.zarr_format == 2 && !is_numpy_type(array.dtype.value_or(uint8)))
        fail<TypeError>("Zarr 2 has no {}; write version 3, or cast it", array.type_name);
    }
  }

  Groups groups;
  std::vector<std::pair<std::string, Chunking>> arrays;
  Index bytes = 0;
};

}  // namespace

void check_zarr(const std::string& path, const Archive& archive, const SaveOptions& options) {
  const ZarrJob job(path, archive, options);
}

SavedFiles write_zarr(const std::string& path, const Archive& archive, const SaveOptions& options) {
  ZarrJob job(path, archive, options);
  Saving saving(path, options, job.bytes);
  OutputFolder store(path);
  for (const auto& [name, chunking] : job.arrays) {
    const Description described = archive.member(name).describe();
    ZarrMetadata array;
    const auto narrow = [&](Details& details) {
      array = metadata_for(described.dtype.value_or(uint8), described.shape, chunking, details,
                           options);
    };
    const Tensor values = saving.begin(archive, name, narrow).first;
    write_documents(store, name, array.files());
    if (values.size() > 0) write_chunks(store, name, array, chunking, values, saving.workspace);
  }
  saving.finish(archive, job.groups);
  for (const auto& [name, attributes] : job.groups)
    write_documents(store, name, ZarrMetadata::group_files(options.zarr_format, attributes));
  return saving.commit(path, store);
}

}  // namespace plica::io
