#pragma once

#include <plica/tensor.h>

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace plica::detail {
class Stored;
struct Hdf5Value;
struct Origin;
}  // namespace plica::detail

#pragma GCC visibility push(default)
namespace plica {

/// What a header says of a tensor.
struct Description {
  std::optional<DType> dtype;  ///< None if plica cannot compute with the type.
  std::string type_name;       ///< That of `dtype`, or else the file's own.
  Shape shape;
  Order order = Order::C;
  Index bytes = 0;
};

/// An attribute of an array or a group.
struct Attribute {
  /// As in Python, it may hold `NaN` and `Infinity`. It is empty if JSON cannot hold the value.
  std::string json;
  /// The value with its own type and shape, if it comes from HDF5. Saving as HDF5 writes that.
  std::shared_ptr<const detail::Hdf5Value> hdf5 = nullptr;
  bool has_labels = false;  ///< Whether it is of an enumeration, of which `json` has the numbers.
};
using Attributes = std::map<std::string, Attribute>;

/// What Zarr, HDF5 and TIFF say of a tensor besides. Whatever a file does not have is empty.
struct Details {
  Shape chunks = {};  ///< For TIFF, the rows and columns of a strip or a tile.
  Shape shards = {};
  std::vector<std::string> codecs = {};
  std::vector<std::string> axes = {};  ///< A name for each axis, or "".
  Attributes attributes = {};
  std::vector<std::string> unread = {};  ///< The names of the attributes that plica cannot hold.
  std::string fill = {};                 ///< What the elements of a missing chunk are, as JSON.
  std::map<std::string, Index> labels = {};  ///< The values of an enumeration, by their names.
};

/// A tensor that is loaded only when it is asked for. Threads may share one.
class Member {
 public:
  Member(const Tensor& tensor);

  /// These throw as `plica::load` does if the member is damaged, and `load` also if plica lacks its
  /// type. Saving such a member in the format that it came in copies its bytes. Saving never reads
  /// a file's member into memory, but takes it as `open` would.
  Description describe() const;
  Tensor load() const;
  /// Those of the member that it was made of, if a step made it.
  Details details() const;
  /// The bytes that a member has in the archive's file, opened as uint8, whatever its type. For npz
  /// they are a whole npy file. Any other member has none.
  Tensor stored_bytes() const;

  /// The member that `step` makes of this one. `step` runs now on a stand-in without values, to
  /// find the result's type and shape, and again for each `load`.
  Member then(const std::function<Tensor(const Tensor&)>& step) const;
  /// The same for a step that makes one tensor of several members.
  static Member combined(const std::vector<Member>& members,
                         const std::function<Tensor(const std::vector<Tensor>&)>& step);
  /// The same values, which each `load` first shows to `check`. It refuses them by throwing.
  Member checked(const std::function<void(const Tensor&)>& check) const;

 private:
  friend class detail::Stored;
  explicit Member(std::shared_ptr<const detail::Stored> stored) : stored_(std::move(stored)) {}

  std::shared_ptr<const detail::Stored> stored_;
};

/// Named tensors, in the order in which they were added.
class Archive {
 public:
  Archive() = default;
  Archive(std::initializer_list<std::pair<std::string, Tensor>> tensors);

  Index size() const { return std::ssize(members_); }
  std::vector<std::string> names() const;
  bool contains(const std::string& name) const { return members_.contains(name); }
  /// These throw `IndexError` if there is no such name.
  const Member& member(const std::string& name) const;
  Tensor operator[](const std::string& name) const { return member(name).load(); }

  /// Adds a member, or replaces one in its place.
  void set(const std::string& name, Member member);
  void erase(const std::string& name) { members_.erase(name); }
  /// Erases all members, and keeps the rest.
  void clear() { members_.clear(); }

  /// What it was loaded from: "npy", "raw", "npz", "safetensors", "pytorch", "zarr", "hdf5" or
  /// "tiff". It is empty for an archive that was not loaded.
  const std::string& format() const { return format_; }
  /// Whether it was loaded from a file that is no archive. Its one name then is "".
  bool is_one_array() const;
  /// The attributes of the groups that it was loaded from, by their paths. The root's path is "",
  /// and those of its attributes that are strings are in `metadata` instead.
  std::map<std::string, Attributes> groups() const;

  /// Text that two archives share if they were loaded from the very same files, unchanged.
  std::string stamp() const;

  std::map<std::string, std::string> metadata;

 private:
  friend class detail::Stored;

  std::string format_;
  std::shared_ptr<const detail::Origin> origin_;
  std::map<std::string, std::pair<Index, Member>> members_;
  Index added_ = 0;
};

}  // namespace plica
#pragma GCC visibility pop
