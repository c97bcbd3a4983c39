#include <plica/archive.h>
#include <plica/builders.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "io/chunked/trace.h"
#include "io/stored.h"

namespace plica {
namespace {

class Held final : public Stored {
 public:
  Held(Tensor tensor, Description description)
      : tensor_(std::move(tensor)), description_(std::move(description)) {}

  Description describe() const override { return description_; }
  Details details() const override { return io::trace_of(tensor_).details; }
  Tensor load() const override { return tensor_; }
  Tensor stream() const override { return tensor_; }
  void add_files(std::set<FileIdentity>& files) const override {
    io::add_files_under(tensor_, files);
  }

 private:
  Tensor tensor_;
  Description description_;
};

// What a step makes of other members. The step itself may read `files`.
class Derived final : public Stored {
 public:
  using Step = std::function<Tensor(const std::vector<Tensor>&)>;

  Derived(std::vector<Member> earlier, Description description, Step step,
          std::set<FileIdentity> files)
      : earlier_(std::move(earlier)),
        description_(std::move(description)),
        step_(std::move(step)),
        files_(std::move(files)) {}

  Description describe() const override { return description_; }
  Details details() const override { return earlier_.empty() ? Details() : earlier_[0].details(); }
  Tensor load() const override { return step_(each(&Stored::load)); }
  Tensor stream() const override { return step_(each(&Stored::stream)); }
  void add_files(std::set<FileIdentity>& files) const override {
    for (const Member& member : earlier_) of(member).add_files(files);
    files.insert(files_.begin(), files_.end());
  }

 private:
  std::vector<Tensor> each(Tensor (Stored::*get)() const) const {
    std::vector<Tensor> tensors;
    tensors.reserve(earlier_.size());
    for (const Member& member : earlier_) tensors.push_back((of(member).*get)());
    return tensors;
  }

  std::vector<Member> earlier_;
  Description description_;
  Step step_;
  std::set<FileIdentity> files_;
};

}  // namespace

Member Stored::holding(Tensor tensor, Description description) {
  return member(std::make_shared<Held>(std::move(tensor), std::move(description)));
}

Member::Member(const Tensor& tensor)
    : Member(Stored::holding(tensor, io::description_of(tensor.dtype(), tensor.shape()))) {}

Description Member::describe() const { return stored_->describe(); }
Details Member::details() const { return stored_->details(); }
Tensor Member::load() const { return stored_->load(); }
Tensor Member::stored_bytes() const { return stored_->stored_bytes(); }

Member Member::then(const std::function<Tensor(const Tensor&)>& step) const {
  return combined({*this}, [step](const std::vector<Tensor>& values) { return step(values[0]); });
}

Member Member::combined(const std::vector<Member>& members, const Derived::Step& step) {
  std::vector<Tensor> stand_ins;
  for (const Member& member : members) {
    const Description before = member.describe();
    // Loading a member without a type gives the error for that.
    stand_ins.push_back(before.dtype ? zeros({}, *before.dtype).expand(before.shape)
                                     : member.load());
  }
  const Tensor model = step(stand_ins);
  const auto same_step = [step, dtype = model.dtype(),
                          shape = model.shape()](const std::vector<Tensor>& values) {
    Tensor result = step(values);
    if (result.dtype() != dtype || result.shape() != shape) {
      fail(
          "then: the step gave {} {} for the stand-in, but {} {} for the values; it must give "
          "the same",
          name(dtype), to_string(shape), name(result.dtype()), to_string(result.shape()));
    }
    return result;
  };
  std::set<FileIdentity> files;
  io::add_files_under(model, files);
  return Member(std::make_shared<Derived>(members, io::description_of(model.dtype(), model.shape()),
                                          same_step, std::move(files)));
}

Member Member::checked(const std::function<void(const Tensor&)>& check) const {
  const auto step = [check](const std::vector<Tensor>& values) {
    check(values[0]);
    return values[0];
  };
  return Member(
      std::make_shared<Derived>(std::vector{*this}, describe(), step, std::set<FileIdentity>()));
}

Archive::Archive(std::initializer_list<std::pair<std::string, Tensor>> tensors) {
  for (const auto& [name, tensor] : tensors) {
    if (contains(name)) fail("Archive: the name {} is given twice", in_quotes_shortened(name));
    set(name, tensor);
  }
}

std::vector<std::string> Archive::names() const {
  std::vector<std::pair<Index, const std::string*>> places;
  places.reserve(members_.size());
  for (const auto& [name, entry] : members_) places.emplace_back(entry.first, &name);
  std::ranges::sort(places);
  std::vector<std::string> ordered;
  ordered.reserve(places.size());
  for (const auto& place : places) ordered.push_back(*place.second);
  return ordered;
}

bool Archive::is_one_array() const { return origin_ && origin_->is_one_array; }

std::map<std::string, Attributes> Archive::groups() const {
  return origin_ ? origin_->groups : std::map<std::string, Attributes>();
}

// Machines that share a file system may number the device differently.
std::string Archive::stamp() const {
  if (!origin_) return "";
  return joined(origin_->files, " ", [](const auto& file) {
    const auto modified = file->opened_time();
    return fmt::format("{}:{}:{}", file->identity().inode, file->opened_size(), modified.count());
  });
}

const Member& Archive::member(const std::string& name) const {
  const auto found = members_.find(name);
  if (found == members_.end()) {
    fail<IndexError>("the archive has no member {}; names() lists its {}",
                     in_quotes_shortened(name), size());
  }
  return found->second.second;
}

void Archive::set(const std::string& name, Member member) {
  const auto [entry, is_new] = members_.try_emplace(name, added_++, member);
  if (!is_new) entry->second.second = std::move(member);
}

}  // namespace plica
