// What each command does, once its options are parsed. Each returns the exit code.
#pragma once

#include <plica/plica.h>

#include <optional>
#include <string>
#include <vector>

#include "diff.h"
#include "edits.h"
#include "picture.h"

namespace plica::cli {

struct Arguments {
  std::string input;
  std::string second;  // The output, or the other input.
  OpenOptions load;
  SaveOptions save;
  std::vector<Edit> edits;
  std::string device = "cpu";
  Tolerance tolerance;
  std::optional<std::string> png;
  std::optional<Levels> levels;
  bool json = false;
  bool stats = false;
  bool source = false;
  bool svg = false;
  bool dry_run = false;
};

int run_info(const Arguments& arguments);
int run_convert(const Arguments& arguments);
int run_diff(const Arguments& arguments);
int run_show(const Arguments& arguments);
int run_explain(const Arguments& arguments);
int run_devices(const Arguments& arguments);

}  // namespace plica::cli
