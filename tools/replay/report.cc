#include "tools/replay/report.h"

#include <fmt/core.h>

#include "tools/cli/sections.h"
#include "tools/store/support.h"

namespace sluice::replay {
namespace {

using cli::Row;
using codec::Json;

Row with_headings(Row row) {
  row.insert(row.end(), {"FILE", "JOBS", "MEAN-WAIT", "P95-WAIT", "LONGEST-WAIT", "SLOWDOWN",
                         "UTILISATION", "PREEMPTIONS"});
  return row;
}

Row with_figures(Row row, const Replay& replay, const Figures& figures) {
  std::vector<std::string> used;
  for (const auto& [resource, part] : figures.utilisation) {
    used.push_back(fmt::format("{}={:.1f}%", resource, 100 * part));
  }
  row.insert(row.end(), {replay.file, std::to_string(figures.jobs), format_wait(figures.mean_wait),
                         format_wait(figures.p95_wait), format_wait(figures.longest_wait),
                         fmt::format("{:.2f}", figures.mean_slowdown), join(used, ","),
                         std::to_string(figures.preemptions)});
  return row;
}

std::string group_name(const Key& queue) { return fmt::format("{}/{}", queue.ns, queue.name); }
std::string group_name(std::size_t size) { return std::string(size_ranges.at(size).name); }

// The rows of one group follow each other.
template <class Group>
std::vector<Row> rows_of(std::span<const Replay> replays, std::map<Group, Figures> Replay::*part) {
  std::multimap<Group, Row> sorted;
  for (const Replay& replay : replays) {
    for (const auto& [group, figures] : replay.*part) {
      sorted.emplace(group, with_figures({group_name(group)}, replay, figures));
    }
  }
  std::vector<Row> rows;
  rows.reserve(sorted.size());
  for (auto& [group, row] : sorted) rows.push_back(std::move(row));
  return rows;
}

Json json_number(double value) { return Json::number(fmt::format("{}", value)); }

Json with_members(Json object, const Figures& figures) {
  Json utilisation = Json::object();
  for (const auto& [resource, part] : figures.utilisation) {
    utilisation.set(resource, json_number(part));
  }
  return object.set("jobs", store::json_count(figures.jobs))
      .set("meanWaitSeconds", json_number(figures.mean_wait))
      .set("p95WaitSeconds", json_number(figures.p95_wait))
      .set("longestWaitSeconds", json_number(figures.longest_wait))
      .set("meanBoundedSlowdown", json_number(figures.mean_slowdown))
      .set("utilisation", utilisation)
      .set("preemptions", store::json_count(figures.preemptions));
}

template <class Group>
Json json_groups(std::string_view name, const std::map<Group, Figures>& groups) {
  List<Json> items;
  for (const auto& [group, figures] : groups) {
    items.push_back(with_members(Json::object({{name, Json::string(group_name(group))}}), figures));
  }
  return Json::array(std::move(items));
}

Json json_of(const Replay& replay) {
  List<Json> left_out;
  for (const auto& [why, count] : replay.left_out) {
    left_out.push_back(
        Json::object({{"reason", Json::string(why)}, {"jobs", store::json_count(count)}}));
  }
  return with_members(Json::object({{"file", Json::string(replay.file)}}), replay.all)
      .set("cutShort", store::json_count(replay.cut_short))
      .set("leftOut", Json::array(std::move(left_out)))
      .set("byQueue", json_groups("queue", replay.by_queue))
      .set("bySize", json_groups("size", replay.by_size));
}

}  // namespace

void print_tables(std::span<const Replay> replays) {
  Table table(with_headings({}));
  std::vector<Row> left_out;
  std::vector<Row> cut_short;
  for (const Replay& replay : replays) {
    table.add(with_figures({}, replay, replay.all));
    for (const auto& [why, count] : replay.left_out) {
      left_out.push_back({replay.file, std::to_string(count), why});
    }
    if (replay.cut_short > 0) cut_short.push_back({replay.file, std::to_string(replay.cut_short)});
  }
  table.print_rows();
  cli::print_section("By queue", with_headings({"QUEUE"}), rows_of(replays, &Replay::by_queue));
  cli::print_section("By size, as a part of the quota of " + replays.front().file,
                     with_headings({"SIZE"}), rows_of(replays, &Replay::by_size));
  cli::print_section("Left out", {"FILE", "JOBS", "WHY"}, left_out);
  cli::print_section("Stopped at their time limits, which preempted runs had used up",
                     {"FILE", "JOBS"}, cut_short);
}

void print_as_json(std::span<const Replay> replays) {
  List<Json> all;
  for (const Replay& replay : replays) all.push_back(json_of(replay));
  store::print_json(all.size() == 1 ? all.front() : Json::object({{"replays", Json::array(all)}}));
}

}  // namespace sluice::replay
