#pragma once

#include <plica/plica.h>

#include <string>
#include <vector>

namespace plica::cli {

struct InfoOptions {
  bool json = false;
  bool stats = false;
  Progress progress = nullptr;
};

// What `plica info` prints about the tensors of those names.
std::string info(const std::string& path, const Archive& archive,
                 const std::vector<std::string>& names, const InfoOptions& options);

// Just the table of an archive's tensors.
std::string listing(const Archive& archive);

}  // namespace plica::cli
