#include "base/fail.h"
#include "base/text.h"
#include "io/json.h"
#include "io/npy/npy.h"
#include "io/npz/npz.h"
#include "io/npz/zip_reader.h"
#include "io/stored.h"

namespace plica::io {
namespace {

class NpzMember final : public FileMember {
 public:
  NpzMember(std::shared_ptr<ZipReader> zip, std::string name, const ZipEntry& entry,
            std::shared_ptr<const Request> request)
      : FileMember(zip->file(), std::move(name), std::move(request)),
        zip_(std::move(zip)),
        entry_(entry) {}

  Description describe() const override {
    return guarded([&] { return read_npy_header(*zip_->input(entry_), stated()).description; });
  }

  std::string_view format() const override { return kNpzFormat; }
  Index stored_size() const override { return entry_.size; }
  // A copy gets a new checksum, which must not hide damage.
  Tensor stored_bytes() const override {
    return guarded([&] { return zip_->input(entry_)->take(std::nullopt, request_->streaming()); });
  }

 private:
  Tensor read(const Request& request) const override {
    return read_npy(*zip_->input(entry_), stated(), request);
  }
  StatedType stated() const { return {request_->dtype, false}; }

  std::shared_ptr<ZipReader> zip_;
  const ZipEntry& entry_;  // The reader's.
};

Metadata metadata_in(std::string_view comment) {
  Metadata metadata;
  if (!comment.starts_with(fmt::format("{{\"{}\":", kMetadataKey))) return metadata;
  walk_json(comment, "comment", [&](std::span<const std::string> keys, JsonValue value) {
    if (!keys.empty() && keys[0] == kMetadataKey) read_metadata(keys, std::move(value), metadata);
  });
  return metadata;
}

}  // namespace

bool is_zip(std::string_view head) {
  return head.starts_with("PK\3\4") || head.starts_with(kEndOfZipDirectory);
}

Archive read_npz(const std::shared_ptr<ZipReader>& zip, const Request& request) {
  const auto shared = std::make_shared<const Request>(request);
  Archive archive = Stored::empty_archive(kNpzFormat, {{zip->file()}});
  archive.metadata = metadata_in(zip->comment());
  for (const ZipEntry& entry : zip->entries()) {
    std::string name = entry.name;
    if (name.ends_with('/') && entry.size == 0) continue;
    if (name.ends_with(kNpzMemberEnding)) name.resize(name.size() - kNpzMemberEnding.size());
    if (archive.contains(name))
      fail("the archive is damaged: {} is there twice", in_quotes_shortened(name));
    archive.set(name, Stored::member(std::make_shared<NpzMember>(zip, name, entry, shared)));
  }
  return archive;
}

}  // namespace plica::io
