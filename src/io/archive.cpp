#include <plica/archive.h>
#include <plica/builders.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "io/stored.h"

namespace plica {

Member::Member(const Tensor& tensor)
    : Member(io::member_from(io::description_of(tensor.dtype(), tensor.shape()),
                             [tensor] { return tensor; })) {}

Description Member::describe() const { return stored_->describe(); }
Tensor Member::load() const { return stored_->load(); }

Member Member::then(const std::function<Tensor(const Tensor&)>& step) const {
  const Description before = describe();
  // Loading a member without a type gives the error for that.
  const Tensor model = step(before.dtype ? zeros({}, *before.dtype).expand(before.shape) : load());
  return io::member_from(
      io::description_of(model.dtype(), model.shape()),
      [earlier = *this, step, dtype = model.dtype(), shape = model.shape()] {
        Tensor result = step(earlier.load());
        if (result.dtype() != dtype || result.shape() != shape) {
          fail(
              "then: the step gave {} {} for the stand-in, but {} {} for the values; it must give "
              "the same",
              name(dtype), to_string(shape), name(result.dtype()), to_string(result.shape()));
        }
        return result;
      });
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
