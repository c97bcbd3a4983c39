#include <algorithm>
#include <mutex>

#include "base/fail.h"
#include "base/text.h"
#include "io/json.h"
#include "io/little_endian.h"
#include "io/npy/npy.h"
#include "io/npz/checksum.h"
#include "io/npz/npz.h"
#include "io/npz/zip_source.h"
#include "io/stored.h"

namespace plica::io {
namespace {

// A longer stored member is opened or mapped without being read for its checksum.
constexpr Index kLongestChecked = Index{8} << 20;
// No deflated data unpacks to more times its size.
constexpr zip_uint64_t kMostInflation = 1032;

struct NpzFile {
  explicit NpzFile(std::shared_ptr<const OpenedFile> opened)
      : file(std::move(opened)), zip(*file, false) {}

  std::shared_ptr<const OpenedFile> file;
  std::mutex mutex;  // libzip serves one thread at a time.
  ZipFile zip;
};

// Where a member's data begins. Programs that go by its own header must find the name that the
// directory gives. The directory's may come from a field that spells it in Unicode.
Index data_after(const File& file, Index header, std::string_view name) {
  constexpr Index kFixedPart = 30;
  const std::string fixed = file.read_some(header, kFixedPart);
  if (std::ssize(fixed) < kFixedPart || !fixed.starts_with("PK\3\4"))
    fail("the archive is damaged: the member has no header where the directory says");
  const auto name_bytes = static_cast<Index>(little_endian(fixed.substr(26, 2)));
  const auto field_bytes = static_cast<Index>(little_endian(fixed.substr(28, 2)));
  const std::string rest = file.read_some(header + kFixedPart, name_bytes + field_bytes);
  check_length("header", name_bytes + field_bytes, std::ssize(rest));
  bool agrees = rest.substr(0, name_bytes) == name;
  for (std::size_t at = name_bytes; !agrees && at + 9 <= rest.size();) {
    const std::size_t length = little_endian(rest.substr(at + 2, 2));
    agrees = rest.substr(at, 2) == "up" && rest.substr(at + 9, length - 5) == name;
    at += 4 + length;
  }
  if (!agrees) {
    fail("the archive is damaged: its directory calls the member {}, and the member itself {}",
         in_quotes_shortened(name), in_quotes_shortened(rest.substr(0, name_bytes)));
  }
  return header + kFixedPart + name_bytes + field_bytes;
}

[[noreturn]] void fail_size(Index declared) {
  fail("the archive is damaged: the member does not have the {} bytes that it declares", declared);
}

// A member that lies in the file as it is.
class Plain final : public FileInput {
 public:
  Plain(std::shared_ptr<const OpenedFile> file, Range whole, std::uint32_t checksum)
      : FileInput(std::move(file), whole), whole_(whole), checksum_(checksum) {}

  Tensor take(std::optional<Index> count, const Request& request) override {
    const Index begin = left_.begin;
    Tensor bytes = FileInput::take(count, request);
    Checksum checksum;
    if (request.access == Access::kRead) {
      checksum.add(*file_, {whole_.begin, begin}, nullptr);
      checksum.add(std::as_bytes(std::span(bytes.data<std::uint8_t>(), bytes.size())));
      checksum.add(*file_, left_, request.progress);
    } else if (request.verify || whole_.size() <= kLongestChecked) {
      checksum.add(*file_, whole_, request.progress);
    } else {
      return bytes;
    }
    if (checksum.value() != checksum_)
      fail("the archive is damaged (CRC error); download or write it again");
    return bytes;
  }

 private:
  Range whole_;
  std::uint32_t checksum_;
};

// A member as libzip unpacks it.
class Unpacked final : public Input {
 public:
  Unpacked(NpzFile& reader, const zip_stat_t& facts)
      : reader_(reader), size_(static_cast<Index>(facts.size)), left_(size_) {
    const std::lock_guard lock(reader_.mutex);
    const auto [handle, header] = reader_.zip.open_member(facts.index);
    std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> closing(handle, zip_fclose);
    const char* const name = zip_get_name(reader_.zip.get(), facts.index, ZIP_FL_ENC_RAW);
    reader_.zip.check(name != nullptr);
    begin_ = data_after(*reader_.file, header, name);
    member_ = closing.release();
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
  Tensor take(std::optional<Index> count, const Request& request) override {
    Tensor bytes = take_by_reading(*this, count.value_or(left_), request);
    // libzip compares the checksum when it meets the end.
    while (!read(kPieceBytes).empty()) {
      if (size_ > kPieceBytes && request.progress) request.progress(size_ - left_, size_);
    }
    if (left_ > 0 || !unpack(1).empty()) fail_size(size_);
    return bytes;
  }

  // Where its data lies in the file.
  Index begin() const { return begin_; }

 private:
  std::string unpack(Index count) {
    std::string bytes(count, '\0');
    const std::lock_guard lock(reader_.mutex);
    const zip_int64_t got = zip_fread(member_, bytes.data(), bytes.size());
    reader_.zip.check(got >= 0, zip_file_get_error(member_));
    bytes.resize(got);
    return bytes;
  }

  NpzFile& reader_;
  Index size_;
  Index left_;
  Index begin_;
  zip_file_t* member_;
};

class NpzMember final : public FileMember {
 public:
  NpzMember(std::shared_ptr<NpzFile> reader, std::string name, const zip_stat_t& facts,
            std::shared_ptr<const Request> request)
      : FileMember(reader->file, std::move(name), std::move(request)),
        reader_(std::move(reader)),
        facts_(facts) {}

  Description describe() const override {
    return guarded([&] { return read_npy_header(*input(), stated()).description; });
  }

  std::string_view format() const override { return kNpzFormat; }
  Index stored_size() const override { return static_cast<Index>(facts_.size); }
  // A copy gets a new checksum, which must not hide damage.
  Tensor stored_bytes() const override {
    return guarded([&] { return input()->take(std::nullopt, request_->streaming()); });
  }

 private:
  Tensor read(const Request& request) const override {
    return read_npy(*input(), stated(), request);
  }
  StatedType stated() const { return {request_->dtype, false}; }

  std::unique_ptr<Input> input() const {
    auto unpacked = std::make_unique<Unpacked>(*reader_, facts_);
    const Index begin = unpacked->begin();
    const auto packed = static_cast<Index>(facts_.comp_size);
    check_length("data", packed, file_->opened_size() - begin);
    if (facts_.comp_method == ZIP_CM_DEFLATE && facts_.size / kMostInflation > facts_.comp_size)
      fail_size(stored_size());
    if (facts_.comp_method != ZIP_CM_STORE) return unpacked;
    if (packed != stored_size()) fail_size(stored_size());
    return std::make_unique<Plain>(file_, Range{begin, begin + packed}, facts_.crc);
  }

  std::shared_ptr<NpzFile> reader_;
  zip_stat_t facts_;
};

// libzip makes room for all members before it reads one. More than 65,535 need a zip64 record,
// which ends 20 bytes before the old one begins.
void check_member_count(const OpenedFile& file) {
  const std::string tail =
      file.read_some(std::max<Index>(file.opened_size() - (1 << 17), 0), 1 << 17);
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

Archive read_npz(const std::shared_ptr<const OpenedFile>& file, const Request& request) {
  check_member_count(*file);
  const auto reader = std::make_shared<NpzFile>(file);
  const auto shared = std::make_shared<const Request>(request);
  zip_t* const zip = reader->zip.get();
  const Index count = zip_get_num_entries(zip, 0);
  if (count > kMostMembers) fail("it has {} members, beyond the limit of {}", count, kMostMembers);
  Archive archive = Stored::empty_archive(kNpzFormat, {{file}});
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
    archive.set(name, Stored::member(std::make_shared<NpzMember>(reader, name, facts, shared)));
  }
  return archive;
}

}  // namespace plica::io
