#pragma once

#include <plica/files.h>

#include <functional>
#include <string>

#include "io/chunked/trace.h"
#include "io/chunked/travel.h"
#include "io/finite_watch.h"
#include "io/output.h"
#include "io/stored.h"

namespace plica::io {

// What all the tensors and files of one save share.
struct Saving {
  Saving(const std::string& path, const SaveOptions& options, Index bytes)
      : watch(options),
        workspace(options.memory, scratch_folder_for(path), bytes,
                  std::bind_front(&FiniteWatch::report, &watch)) {
    workspace.inspect = std::bind_front(&FiniteWatch::look_at, &watch);
  }

  // Begins a member of a format that holds details. It gives the values, and the details that are
  // left once `narrow` has taken out what the format cannot hold. The rest is noted.
  std::pair<Tensor, Details> begin(const Archive& archive, const std::string& name,
                                   const std::function<void(Details&)>& narrow = nullptr) {
    const Member& member = archive.member(name);
    Tensor values = Stored::of(member).stream();
    auto [details, source, order] = trace_of(values);
    const Origin* const origin = Stored::origin_of(archive);
    if (order && origin != nullptr && source->place() == place_of_member(origin->path, name))
      permutations_[name] = *order;
    if (narrow) narrow(details);
    // Plain memory in the place of a member lacks what that had.
    const bool was_there = origin != nullptr && origin->members.contains(name);
    const Details had =
        source ? source->details : (was_there ? origin->members.at(name) : member).details();
    if (!is_placeholder(had)) losses.compare(name, had, details);
    watch.begin(name, values.dtype());
    return {std::move(values), std::move(details)};
  }

  // Once all members have begun: leaves what still holds of the groups, and notes the rest.
  void finish(const Archive& archive, Groups& groups) {
    update_images(groups, archive, permutations_);
    losses.compare(archive, groups);
  }

  // Puts a file or a folder in place, unless a last report of progress stops the save.
  SavedFiles commit(const std::string& path, auto& output) {
    output.flush();
    workspace.advance(0);
    SavedFiles saved{{path}, {}, {}, std::move(losses.phrases)};
    output.commit();
    return saved;
  }

  FiniteWatch watch;
  Workspace workspace;
  Losses losses;

 private:
  Permutations permutations_;
};

}  // namespace plica::io
