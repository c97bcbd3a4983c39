#include "io/npz/zip_reader.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "io/little_endian.h"
#include "io/npz/checksum.h"
#include "io/npz/npz.h"
#include "io/stored.h"

namespace plica::io {
namespace {

// A longer stored member is opened or mapped without being read for its checksum.
constexpr Index kLongestChecked = Index{8} << 20;
// No deflated data unpacks to more times its size.
constexpr Index kMostInflation = 1032;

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

std::shared_ptr<const OpenedFile> with_few_members(std::shared_ptr<const OpenedFile> file) {
  check_member_count(*file);
  return file;
}

}  // namespace

// A member that lies in the file as it is.
class ZipReader::Plain final : public FileInput {
 public:
  Plain(ZipReader& reader, const ZipEntry& entry, Range whole, Index begin)
      : FileInput(reader.file_, {whole.begin + begin, whole.end}),
        reader_(reader),
        index_(entry.index),
        whole_(whole),
        checksum_(entry.checksum) {}

  Tensor take(std::optional<Index> count, const Request& request) override {
    const Index begin = left_.begin;
    Tensor bytes = FileInput::take(count, request);
    if (!checksum_ || is_verified()) return bytes;
    Checksum checksum;
    if (request.access == Access::kRead) {
      checksum.add(*file_, {whole_.begin, begin}, request.progress);
      checksum.add(std::as_bytes(std::span(bytes.data<std::uint8_t>(), bytes.size())));
      checksum.add(*file_, left_, request.progress);
    } else if (request.verify || whole_.size() <= kLongestChecked) {
      checksum.add(*file_, whole_, request.progress);
    } else {
      return bytes;
    }
    if (checksum.value() != checksum_)
      fail("the archive is damaged (CRC error); download or write it again");
    const std::lock_guard lock(reader_.mutex_);
    reader_.verified_.insert(index_);
    return bytes;
  }

 private:
  bool is_verified() const {
    const std::lock_guard lock(reader_.mutex_);
    return reader_.verified_.contains(index_);
  }

  ZipReader& reader_;
  zip_uint64_t index_;
  Range whole_;
  std::optional<std::uint32_t> checksum_;
};

// A member as libzip unpacks it.
class ZipReader::Unpacked final : public Input {
 public:
  Unpacked(ZipReader& reader, const ZipEntry& entry)
      : reader_(reader), size_(entry.size), left_(size_) {
    const std::lock_guard lock(reader_.mutex_);
    const auto [handle, header] = reader_.zip_.open_member(entry.index);
    std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> closing(handle, zip_fclose);
    const char* const name = zip_get_name(reader_.zip_.get(), entry.index, ZIP_FL_ENC_RAW);
    reader_.zip_.check(name != nullptr);
    begin_ = data_after(*reader_.file_, header, name);
    member_ = closing.release();
  }
  Unpacked(const Unpacked&) = delete;
  Unpacked& operator=(const Unpacked&) = delete;
  ~Unpacked() override {
    const std::lock_guard lock(reader_.mutex_);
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
    const std::lock_guard lock(reader_.mutex_);
    const zip_int64_t got = zip_fread(member_, bytes.data(), bytes.size());
    reader_.zip_.check(got >= 0, zip_file_get_error(member_));
    bytes.resize(got);
    return bytes;
  }

  ZipReader& reader_;
  Index size_;
  Index left_;
  Index begin_;
  zip_file_t* member_;
};

ZipReader::ZipReader(std::shared_ptr<const OpenedFile> file)
    : file_(with_few_members(std::move(file))), zip_(*file_, false) {
  const Index count = zip_get_num_entries(zip_.get(), 0);
  if (count > kMostMembers) fail("it has {} members, beyond the limit of {}", count, kMostMembers);
  for (Index i = 0; i < count; ++i) {
    zip_stat_t facts{};
    zip_.check(zip_stat_index(zip_.get(), i, 0, &facts) == 0);
    if (std::max(facts.size, facts.comp_size) >> 62 != 0)
      fail("the archive is damaged: {} has an impossible size", in_quotes_shortened(facts.name));
    entries_.push_back({facts.name, facts.index, static_cast<Index>(facts.size),
                        static_cast<Index>(facts.comp_size), facts.comp_method, facts.crc});
  }
  int length = 0;
  const char* const text = zip_get_archive_comment(zip_.get(), &length, ZIP_FL_ENC_RAW);
  if (length > 0) comment_.assign(text, length);
}

std::unique_ptr<Input> ZipReader::input(const ZipEntry& entry, Index begin) {
  // libzip does not go to the header of an empty member.
  if (entry.size == 0) return std::make_unique<FileInput>(file_, Range());
  auto unpacked = std::make_unique<Unpacked>(*this, entry);
  const Index data = unpacked->begin();
  check_length("data", entry.packed_size, file_->opened_size() - data);
  if (entry.method == ZIP_CM_STORE) {
    if (entry.packed_size != entry.size) fail_size(entry.size);
    return std::make_unique<Plain>(*this, entry, Range{data, data + entry.size}, begin);
  }
  if (entry.method == ZIP_CM_DEFLATE && entry.size / kMostInflation > entry.packed_size)
    fail_size(entry.size);
  for (Index left = begin; left > 0;) {
    const Index skipped = std::ssize(unpacked->read(std::min(left, kPieceBytes)));
    if (skipped == 0) fail_size(entry.size);
    left -= skipped;
  }
  return unpacked;
}

}  // namespace plica::io
