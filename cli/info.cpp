#include "info.h"

#include <fmt/format.h>
#include <plica/detail/checked.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "report.h"
#include "statistics.h"

namespace plica::cli {
namespace {

struct Entry {
  std::string name;
  Description description;
  std::string error;  // Why it cannot be described.
  std::vector<Statistic> statistics;
  bool is_damaged = false;
  Details details = {};
};

std::vector<Entry> entries_of(const Archive& archive, const std::vector<std::string>& names) {
  std::vector<Entry> entries;
  for (const std::string& name : names) {
    Entry& entry = entries.emplace_back(Entry{name, {}, {}, {}});
    try {
      entry.description = archive.member(name).describe();
      entry.details = archive.member(name).details();
    } catch (const TypeError& error) {
      entry.error = error.what();
    } catch (const Error& error) {
      entry.error = error.what();
      entry.is_damaged = true;
    }
  }
  return entries;
}

Json json_of(const Scalar& value) {
  if (kind(value.dtype()) == Kind::Float) return value.as<double>();
  if (kind(value.dtype()) == Kind::Signed) return value.as<std::int64_t>();
  return value.as<std::uint64_t>();
}

const char* letter_of(Order order) { return order == Order::C ? "C" : "F"; }

// JSON has no NaN, so a value that holds one stays text.
Json json_of(const std::string& text) {
  return Json::accept(text) ? Json::parse(text) : text.empty() ? Json() : Json(text);
}

Json json_of(const Attributes& attributes) {
  Json::object_t object;
  for (const auto& [key, value] : attributes) object.emplace_back(key, json_of(value.json));
  return object;
}

void add_details(const Details& details, Json& report) {
  const auto add = [&](const char* key, const Json& value) {
    if (!value.empty()) report[key] = value;
  };
  add("chunks", std::vector<Index>(details.chunks.begin(), details.chunks.end()));
  add("shards", std::vector<Index>(details.shards.begin(), details.shards.end()));
  add("codecs", details.codecs);
  add("axes", details.axes);
  add("fill", json_of(details.fill));
  add("labels", details.labels);
  add("attributes", json_of(details.attributes));
}

void add_rows(const Attributes& attributes, std::vector<Row>& rows) {
  for (const auto& [key, attribute] : attributes) {
    const std::string text = attribute.json.empty() ? "(no JSON)" : attribute.json;
    const bool is_string = text.starts_with('"');
    const std::string value =
        in_quotes_shortened(is_string ? Json::parse(text).get<std::string>() : text);
    const bool is_plain = !is_string && value == '"' + text + '"';
    rows.push_back({"attribute", in_quotes_shortened(key) + ": " + (is_plain ? text : value)});
  }
}

void add_rows(const Details& details, std::vector<Row>& rows) {
  if (!details.axes.empty()) rows.push_back({"axes", joined(details.axes, ", ", shown)});
  if (!details.chunks.empty()) rows.push_back({"chunks", to_string(details.chunks)});
  if (!details.shards.empty()) rows.push_back({"shards", to_string(details.shards)});
  if (!details.codecs.empty()) rows.push_back({"codecs", joined(details.codecs, ", ", shown)});
  if (!details.fill.empty()) rows.push_back({"fill", details.fill});
  for (const auto& [label, value] : details.labels)
    rows.push_back({"label", fmt::format("{}: {}", in_quotes_shortened(label), value)});
  add_rows(details.attributes, rows);
}

// The groups and arrays that have any details, in the order of their paths.
std::string tree_of(const Archive& archive, const std::vector<Entry>& entries) {
  std::map<std::string, std::vector<Row>> nodes;
  for (const auto& [path, attributes] : archive.groups()) add_rows(attributes, nodes[path + '/']);
  for (const Entry& entry : entries) add_rows(entry.details, nodes[entry.name]);
  std::string text;
  for (auto& [path, rows] : nodes) {
    for (Row& row : rows) row[0].insert(0, "  ");
    if (!rows.empty()) text += '\n' + shown(path) + '\n' + table(rows);
  }
  return text;
}

// `report` with the entry's fields.
Json with_entry(Json report, const Entry& entry) {
  if (!entry.error.empty()) {
    report["error"] = entry.error;
    return report;
  }
  const auto& [dtype, type_name, shape, order, bytes] = entry.description;
  report.update({{"dtype", type_name},
                 {"shape", std::vector<Index>(shape.begin(), shape.end())},
                 {"order", letter_of(order)},
                 {"bytes", bytes}});
  add_details(entry.details, report);
  for (const auto& [label, value] : entry.statistics) report[label] = json_of(value);
  return report;
}

std::string table_of(const std::vector<Entry>& entries, bool with_stats) {
  const Row labels = with_stats ? Row{"min", "max", "mean", "std", "nan", "inf"} : Row();
  std::vector<Row> rows = {{"name", "dtype", "shape", "size"}};
  rows[0].insert(rows[0].end(), labels.begin(), labels.end());
  for (const auto& [name, description, error, statistics, is_damaged, details] : entries) {
    if (!error.empty()) {
      rows.push_back({shown(name), error});
      continue;
    }
    Row& row = rows.emplace_back(Row{shown(name), shown(description.type_name),
                                     to_string(description.shape), byte_count(description.bytes)});
    for (const std::string& label : labels) {
      const auto found = std::ranges::find(statistics, label, &Statistic::name);
      row.push_back(found == statistics.end() ? "-"
                    : kind(found->value.dtype()) == Kind::Float
                        ? fmt::format("{:.6g}", found->value.as<double>())
                        : to_string(found->value));
    }
  }
  return table(rows);
}

std::string about_array(const std::string& path, const std::string& format, const Entry& entry,
                        bool as_json) {
  if (as_json) return json_line(with_entry({{"file", path}, {"format", format}}, entry));
  const auto& [dtype, type_name, shape, order, bytes] = entry.description;
  std::vector<Row> rows = {{"file", in_quotes(path)},   {"format", format},
                           {"dtype", type_name},        {"shape", to_string(shape)},
                           {"order", letter_of(order)}, {"bytes", std::to_string(bytes)}};
  add_rows(entry.details, rows);
  for (const auto& [label, value] : entry.statistics) rows.push_back({label, to_string(value)});
  return table(rows);
}

std::string about(const std::string& path, const Archive& archive, std::vector<Entry> entries,
                  const InfoOptions& options) {
  Index total = 0;
  for (const Entry& entry : entries)
    total = detail::checked_add("its size", total, entry.description.bytes);
  for (Index done = 0; Entry& entry : entries) {
    if (!options.stats || !entry.description.dtype) continue;
    entry.statistics = statistics_of(archive[entry.name]);
    if (options.progress) options.progress(done += entry.description.bytes, total);
  }
  if (archive.is_one_array()) return about_array(path, archive.format(), entries[0], options.json);
  if (options.json) {
    Json tensors = Json::array();
    for (const Entry& entry : entries) tensors.push_back(with_entry({{"name", entry.name}}, entry));
    // An ordered object would search all its keys for each new one.
    Json::object_t metadata;
    for (const auto& [key, value] : archive.metadata) metadata.emplace_back(key, value);
    Json report = {{"file", path},
                   {"format", archive.format()},
                   {"bytes", total},
                   {"metadata", metadata},
                   {"tensors", tensors}};
    Json::object_t groups;
    for (const auto& [group, attributes] : archive.groups())
      groups.emplace_back(group, json_of(attributes));
    if (!groups.empty()) report["groups"] = groups;
    return json_line(report);
  }
  std::vector<Row> rows = {{"file", in_quotes(path)},
                           {"format", archive.format()},
                           {"tensors", std::to_string(entries.size())},
                           {"size", byte_count(total)}};
  for (const auto& [key, value] : archive.metadata)
    rows.push_back({"metadata", in_quotes_shortened(key) + ": " + in_quotes_shortened(value)});
  return table(rows) + '\n' + table_of(entries, options.stats) + tree_of(archive, entries);
}

}  // namespace

Info info(const std::string& path, const Archive& archive, const std::vector<std::string>& names,
          const InfoOptions& options) {
  if (archive.is_one_array()) archive.member(names.at(0)).describe();
  std::vector<Entry> entries = entries_of(archive, names);
  const auto damaged = std::ranges::find(entries, true, &Entry::is_damaged);
  const std::string damage = damaged == entries.end() ? "" : damaged->error;
  if (options.stats && !damage.empty()) throw ValueError(damage);
  return {about(path, archive, std::move(entries), options), damage};
}

std::string listing(const Archive& archive) {
  return table_of(entries_of(archive, archive.names()), false);
}

}  // namespace plica::cli
