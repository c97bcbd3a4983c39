#include "devices.h"

#include <plica/device.h>

#include <nlohmann/json.hpp>

#include "report.h"

namespace plica::cli {

std::string list_devices(bool as_json) {
  std::vector<Row> rows = {{"name", "kind", "memory", "largest buffer", "float64", "model"}};
  Json list = Json::array();
  for (const Device& device : devices()) {
    rows.push_back({std::string(device.name()), std::string(device.kind()),
                    byte_count(device.memory()), byte_count(device.largest_buffer()),
                    device.supports(float64) ? "yes" : "no", std::string(device.model())});
    list.push_back({{"name", device.name()},
                    {"kind", device.kind()},
                    {"model", device.model()},
                    {"memory", device.memory()},
                    {"largest_buffer", device.largest_buffer()},
                    {"float64", device.supports(float64)}});
  }
  return as_json ? json_line(list) : table(rows);
}

}  // namespace plica::cli
