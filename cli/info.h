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

struct Info {
  std::string text;
  std::string damage;  // The error of the first damaged member, if any.
};

// What `plica info` prints about the tensors of those names. With statistics, damage throws.
Info info(const std::string& path, const Archive& archive, const std::vector<std::string>& names,
          const InfoOptions& options);

// Just the table of an archive's tensors.
std::string listing(const Archive& archive);

}  // namespace plica::cli
