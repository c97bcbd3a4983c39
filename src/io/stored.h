// What a `Member` is made of.
#pragma once

#include <plica/files.h>

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/fail.h"
#include "io/reading.h"

namespace plica {

// The files that an archive was loaded from.
struct detail::Origin {
  std::vector<std::shared_ptr<const OpenedFile>> files;
  // Of an index: the JSON of each entry of its metadata, and of its other entries but the weight
  // map, and the elements that it was written for.
  std::map<std::string, std::string> metadata = {};
  std::map<std::string, std::string> others = {};
  Index elements = 0;

  bool is_one_array = false;
  // Of a file with groups.
  std::string path = {};
  std::map<std::string, Member> members = {};
  std::map<std::string, Attributes> groups = {};
  Attributes root_strings = {};            // The root's attributes that have become metadata.
  std::set<std::string> bare_groups = {};  // Those without an array, at any depth.
  Attributes types = {};                   // HDF5's named types, by their paths.
  std::vector<std::string> unread = {};    // Phrases for what the archive leaves out.
};
using detail::Origin;

class detail::Stored {
 public:
  virtual ~Stored() = default;

  static Member member(std::shared_ptr<const Stored> stored) { return Member(std::move(stored)); }
  static Member holding(Tensor tensor, Description description);
  static const Stored& of(const Member& member) { return *member.stored_; }
  static Archive empty_archive(std::string_view format, Origin origin) {
    Archive archive;
    archive.format_ = format;
    archive.origin_ = std::make_shared<const Origin>(std::move(origin));
    return archive;
  }
  // Null unless it was loaded.
  static const Origin* origin_of(const Archive& archive) { return archive.origin_.get(); }

  virtual Description describe() const = 0;
  virtual Details details() const { return {}; }
  virtual Tensor load() const = 0;
  // The same values for saving: what lies in a file is opened, once any checksum has been compared.
  virtual Tensor stream() const = 0;
  // Adds the files that it reads.
  virtual void add_files(std::set<FileIdentity>& files) const = 0;

  // Of an archive's own member: its format, and the bytes that it has there, opened as uint8. For
  // npz they are a whole npy file. Any other member has no format and no bytes.
  virtual std::string_view format() const { return {}; }
  virtual Index stored_size() const { return 0; }
  virtual Tensor stored_bytes() const { return {}; }
};
using detail::Stored;

namespace io {

// Far beyond any real file.
inline constexpr Index kMostMembers = 1'000'000;
inline constexpr Index kLongestDirectory = 100'000'000;  // In bytes.

// Of the data in all files that plica writes.
inline constexpr Index kDataAlignment = 64;

Description description_of(DType dtype, const Shape& shape, Order order = Order::C);

// The tensor that `bytes` hold. Any conversion is made in place, or is pending if they are opened.
Tensor tensor_in(const Tensor& bytes, const Description& description, bool swapped, Access access);

// A member that lies in a file. Errors get the names of both in front.
class FileMember : public Stored {
 public:
  // A file that is no archive has one member, without a name.
  FileMember(std::shared_ptr<const OpenedFile> file, std::optional<std::string> name,
             std::shared_ptr<const Request> request)
      : file_(std::move(file)), name_(std::move(name)), request_(std::move(request)) {}

  Tensor load() const final;
  Tensor stream() const final;
  void add_files(std::set<FileIdentity>& files) const final { files.insert(file_->identity()); }

 protected:
  virtual Tensor read(const Request& request) const = 0;

  template <class Work>
  auto guarded(const Work& work) const {
    return in_context([&] { return label(); }, [&] { return while_unchanged(*file_, work); });
  }

  std::shared_ptr<const OpenedFile> file_;
  std::optional<std::string> name_;
  std::shared_ptr<const Request> request_;

 private:
  std::string label() const;
};

}  // namespace io
}  // namespace plica
