#include <algorithm>
#include <mutex>

#include "base/fail.h"
#include "base/text.h"
#include "io/json.h"
#include "io/little_endian.h"
#include "io/npy.h"
#include "io/npz.h"
#include "io/stored.h"
#include "io/zip_source.h"

namespace plica::io {
namespace {

// Loading a longer stored member maps it without reading it for its checksum.
constexpr Index kLongestChecked = Index{8} << 20;
constexpr Index kReadPiece = Index{1} << 20;

struct NpzFile {
  NpzFile(std::shared_ptr<const MappedFile> mapped, std::string name, LoadOptions how)
      : file(std::move(mapped)),
        path(std::move(name)),
        options(std::move(how)),
        zip(file->file(), false) {}

  std::shared_ptr<const MappedFile> file;
  std::string path;
  LoadOptions options;
  std::mutex mutex;  // libzip serves one thread at a time.
  ZipFile zip;
};

// A member as libzip unpacks it.
class Unpacked final : public Input {
 public:
  Unpacked(NpzFile& reader, const zip_stat_t& facts)
      : reader_(reader), size_(static_cast<Index>(facts.size)), left_(size_) {
    const std::lock_guard lock(reader_.mutex);
    member_ = zip_fopen_index(reader_.zip.get(), facts.index, 0);
    reader_.zip.check(member_ != nullptr);
  }
  Unpacked(const Unpacked&) = delete;
  Unpacked& operator=(const Unpacked&) = delete;
  ~Unpacked() override {
    const std::lock_guard lock(reader_.mutex);
    zip_fclose(member_);
  }

  std::string read(Index count) override {
    const std::string bytes = unpack(std::min(count, left_));
    left_ -= std::ssize(bytes);
    return bytes;
  }
  void expect(Index count) const override { check_length("data", count, left_); }
  Tensor take(std::optional<Index> count, const LoadOptions& options) override {
    Tensor bytes = take_by_reading(*this, count.value_or(left_), options);
    check_to_end();
    return bytes;
  }

  // libzip compares the checksum when it meets the end.
  void check_to_end() {
    while (!read(kReadPiece).empty()) {
      if (size_ > kReadPiece && reader_.options.progress)
        reader_.options.progress(size_ - left_, size_);
    }
    if (left_ > 0 || !unpack(1).empty()) {
      fail("the archive is damaged: the member does not have the {} bytes that it declares", size_);
    }
  }

  // Where a stored member lies. libzip does not tell, but reads just there.
  Index first_offset() {
    read(1);
    return read_at_;
  }

 private:
  std::string unpack(Index count) {
    std::string bytes(count, '\0');
    const std::lock_guard lock(reader_.mutex);
    const zip_int64_t got = zip_fread(member_, bytes.data(), bytes.size());
    reader_.zip.check(got >= 0, zip_file_get_error(member_));
    read_at_ = reader_.zip.last_read();
    bytes.resize(got);
    return bytes;
  }

  NpzFile& reader_;
  Index size_;
  Index left_;
  Index read_at_ = 0;
  zip_file_t* member_;
};

class NpzMember final : public Stored {
 public:
  NpzMember(std::shared_ptr<NpzFile> reader, std::string name, const zip_stat_t& facts)
      : reader_(std::move(reader)), name_(std::move(name)), facts_(facts) {}

  Description describe() const override {
    return named([&] {
      Unpacked input(*reader_, facts_);
      return read_npy_header(input, stated()).description;
    });
  }

  Tensor load() const override {
    const LoadOptions& options = reader_->options;
    return named([&] {
      return read_npy(*open(options.verify || !options.mmap || stored_size() <= kLongestChecked),
                      stated(), options);
    });
  }

  std::string_view format() const override { return kNpzFormat; }
  Index stored_size() const override { return static_cast<Index>(facts_.size); }
  // A copy gets a new checksum, which must not hide damage.
  Tensor stored_bytes() const override {
    return named([&] { return open(true)->take(std::nullopt, reader_->options); });
  }

 private:
  template <class Work>
  std::invoke_result_t<Work> named(const Work& work) const {
    return in_context([&] { return loading(reader_->path, name_); }, work);
  }
  StatedType stated() const { return {reader_->options.dtype, false}; }

  std::unique_ptr<Input> open(bool checked) const {
    auto unpacked = std::make_unique<Unpacked>(*reader_, facts_);
    if (facts_.comp_method != ZIP_CM_STORE || facts_.size == 0) return unpacked;
    const Index begin = unpacked->first_offset();
    check_length("data", stored_size(),
                 std::min(reader_->file->size() - begin, static_cast<Index>(facts_.comp_size)));
    if (checked) unpacked->check_to_end();
    return std::make_unique<FileInput>(reader_->file, Range{begin, begin + stored_size()});
  }

  std::shared_ptr<NpzFile> reader_;
  std::string name_;
  zip_stat_t facts_;
};

// libzip makes room for all members before it reads one. More than 65,535 need a zip64 record,
// which ends 20 bytes before the old one begins.
void check_member_count(const MappedFile& file) {
  const std::string tail =
      file.file().read_some(std::max<Index>(file.size() - (1 << 17), 0), 1 << 17);
  const std::size_t end = tail.rfind(kEndOfZipDirectory);
  if (end == std::string::npos || end < 76 || tail.substr(end - 76, 4) != "PK\6\6") return;
  if (const std::uint64_t count = little_endian(tail.substr(end - 44, 8)); count > kMostMembers) {
    fail("it has {} members, beyond the limit of {}", count, kMostMembers);
  }
}

Metadata metadata_in(zip_t* zip) {
  int length = 0;
  const char* const text = zip_get_archive_comment(zip, &length, ZIP_FL_ENC_RAW);
  const std::string_view comment = length > 0 ? std::string_view(text, length) : "";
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

Archive read_npz(const std::shared_ptr<const MappedFile>& file, const std::string& path,
                 const LoadOptions& options) {
  check_member_count(*file);
  const auto reader = std::make_shared<NpzFile>(file, path, options);
  zip_t* const zip = reader->zip.get();
  const Index count = zip_get_num_entries(zip, 0);
  if (count > kMostMembers) fail("it has {} members, beyond the limit of {}", count, kMostMembers);
  Archive archive = Stored::empty_archive(kNpzFormat);
  archive.metadata = metadata_in(zip);
  for (Index i = 0; i < count; ++i) {
    zip_stat_t facts{};
    reader->zip.check(zip_stat_index(zip, i, 0, &facts) == 0);
    std::string name = facts.name;
    if (name.ends_with("/data.pkl")) {
      fail("this is a PyTorch checkpoint, whose pickle could run code; save it with safetensors");
    }
    if (name.ends_with('/') && facts.size == 0) continue;
    if (name.ends_with(kNpzMemberEnding)) name.resize(name.size() - kNpzMemberEnding.size());
    if (archive.contains(name) || std::max(facts.size, facts.comp_size) >> 62 != 0) {
      fail("the archive is damaged: {} is there twice, or has an impossible size",
           in_quotes_shortened(name));
    }
    archive.set(name, Stored::member(std::make_shared<NpzMember>(reader, name, facts)));
  }
  return archive;
}

}  // namespace plica::io
