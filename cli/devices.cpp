#include "devices.h"

#include <fmt/format.h>
#include <plica/device.h>

#include <nlohmann/json.hpp>

#include "report.h"

namespace plica::cli {
namespace {

std::string gibibytes(std::int64_t bytes) {
  return fmt::format("{:.1f} GiB", static_cast<double>(bytes) / (1 << 30));
}

}  // namespace

std::string list_devices(bool as_json) {
  constexpr std::string_view kRow = "{:<10} {:<11} {:>10} {:>14}  {:<7}  {}\n";
  std::string table =
      fmt::format(kRow, "name", "kind", "memory", "largest buffer", "float64", "model");
  Json list = Json::array();
  for (const Device& device : devices()) {
    table += fmt::format(kRow, device.name(), device.kind(), gibibytes(device.memory()),
                         gibibytes(device.largest_buffer()),
                         device.supports(float64) ? "yes" : "no", device.model());
    list.push_back({{"name", device.name()},
                    {"kind", device.kind()},
                    {"model", device.model()},
                    {"memory", device.memory()},
                    {"largest_buffer", device.largest_buffer()},
                    {"float64", device.supports(float64)}});
  }
  return as_json ? json_line(list) : table;
}

}  // namespace plica::cli
