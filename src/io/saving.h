#pragma once

#include <plica/files.h>

#include <functional>
#include <string>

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

  // Begins a member of a format that holds details: gives its values and those, and notes the rest.
  std::pair<Tensor, Details> begin(const std::string& name, const Member& member) {
    Tensor values = Stored::of(member).stream();
    Details details = details_of(values);
    losses.compare(name, member.details(), details);
    watch.begin(name, values.dtype());
    return {std::move(values), std::move(details)};
  }

  FiniteWatch watch;
  Workspace workspace;
  Losses losses;
};

}  // namespace plica::io
