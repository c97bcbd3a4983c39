// The JSON at the start of a safetensors file.
#pragma once

#include <plica/archive.h>

#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"

namespace plica::io {

struct SafetensorsHeader {
  struct Entry {
    std::string name;
    Description description;
    Range bytes;  // Within the data.
  };

  std::vector<Entry> entries;
  Metadata metadata;
  Index data_bytes = 0;
};

// Throws unless the entries cover the data exactly.
SafetensorsHeader parse_safetensors_header(std::string_view text);

std::string safetensors_header_text(const SafetensorsHeader& header);

}  // namespace plica::io
