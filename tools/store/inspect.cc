#include <fmt/core.h>

#include "storage/offline/summary.h"
#include "tools/cli/names.h"
#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

using codec::Json;

// A time that is unknown is null.
Json time_json(Timestamp time) {
  return time == Timestamp{} ? Json() : Json::string(format_timestamp(time, 6));
}

Json queue_json(const Object& queue) {
  const auto& status = queue.status_as<QueueStatus>();
  Json reserved = Json::object();
  for (const FlavorUsage& flavor : status.flavors_reservation) {
    for (const ResourceUsage& used : flavor.resources) {
      reserved.edit(flavor.name).set(used.name, Json::string(format_amount(used.name, used.total)));
    }
  }
  return Json::object({{"name", Json::string(queue.key().name)},
                       {"pending", Json::integer(status.pending_workloads)},
                       {"reserving", Json::integer(status.reserving_workloads)},
                       {"admitted", Json::integer(status.admitted_workloads)},
                       {"reserved", reserved}});
}

Json summary_json(const storage::ReadOnlyStore& store, const storage::StoreSummary& summary) {
  Json objects = Json::object();
  for (const auto& [kind, count] : summary.objects) objects.set(info(kind).name, json_count(count));
  Json units = Json::object();
  for (const auto& [phase, count] : summary.units) units.set(to_string(phase), json_count(count));
  Json queues = Json::array();
  for (const ObjectPtr& queue : summary.cluster_queues) {
    queues.edit_items().push_back(queue_json(*queue));
  }
  const storage::DiskUse& use = summary.disk_use;
  return Json::object({{"format", json_count(store.format)},
                       {"storeId", Json::string(to_string(store.snapshot.store_id()))},
                       {"backup", Json::boolean(store.backup)},
                       {"inUse", Json::boolean(store.in_use)},
                       {"floor", json_revision(summary.floor.revision)},
                       {"floorTime", time_json(summary.floor.time)},
                       {"head", json_revision(summary.head.revision)},
                       {"headTime", time_json(summary.head.time)},
                       {"commits", json_count(summary.head.commits - summary.floor.commits)},
                       {"objects", objects},
                       {"units", units},
                       {"clusterQueues", queues},
                       {"bytes", Json::object({{"total", json_count(use.total())},
                                               {"journal", json_count(use.journal)},
                                               {"current", json_count(use.current)},
                                               {"base", json_count(use.base)},
                                               {"live", json_count(use.live)},
                                               {"other", json_count(use.other)}})}});
}

std::string position_text(const storage::JournalPosition& position) {
  if (position.time == Timestamp{}) return std::to_string(number(position.revision));
  return fmt::format("{} ({})", number(position.revision), format_timestamp(position.time, 3));
}

void print_queues(const std::vector<ObjectPtr>& queues) {
  Table table({"CLUSTER QUEUE", "PENDING", "RESERVING", "ADMITTED", "RESERVED"});
  for (const ObjectPtr& queue : queues) {
    const auto& status = queue->status_as<QueueStatus>();
    std::vector<std::string> reserved;
    for (const FlavorUsage& flavor : status.flavors_reservation) {
      for (const ResourceUsage& used : flavor.resources) {
        reserved.push_back(
            fmt::format("{}/{}={}", flavor.name, used.name, format_amount(used.name, used.total)));
      }
    }
    table.add({queue->key().name.str(), std::to_string(status.pending_workloads),
               std::to_string(status.reserving_workloads),
               std::to_string(status.admitted_workloads), join(reserved, ",")});
  }
  print_line("");
  table.print_rows();
}

void print_summary(const storage::ReadOnlyStore& store, const storage::StoreSummary& summary) {
  std::vector<std::string> objects;
  for (const auto& [kind, count] : summary.objects) {
    objects.push_back(fmt::format("{}={}", info(kind).plural, count));
  }
  std::vector<std::string> units;
  for (const auto& [phase, count] : summary.units) {
    units.push_back(fmt::format("{}={}", to_string(phase), count));
  }
  const storage::DiskUse& use = summary.disk_use;
  Table table({"", ""});
  table.add({store.backup ? "Backup:" : "Store:", store.snapshot.directory().path()});
  table.add({"Store id:", to_string(store.snapshot.store_id())});
  table.add({"Format:", std::to_string(store.format)});
  table.add(
      {"Revisions:",
       fmt::format("{} to {}, in {}", position_text(summary.floor), position_text(summary.head),
                   counted(summary.head.commits - summary.floor.commits, "commit"))});
  table.add({"Objects:", join(objects, " ")});
  table.add({"Units:", join(units, " ")});
  table.add({"On disk:",
             fmt::format("{}: journal {}, objects {}, log and reserve {}", format_size(use.total()),
                         format_size(use.journal), format_size(use.current + use.base + use.live),
                         format_size(use.other))});
  table.print_rows();
  if (!summary.cluster_queues.empty()) print_queues(summary.cluster_queues);
}

Result<> inspect(const DataFlags& flags) {
  auto store = open_to_read(flags.data);
  SLUICE_TRY(store);
  const auto summary = summarize(store->snapshot, ProgressLine().callback());
  SLUICE_TRY(summary);
  if (flags.format == Format::Json) {
    print_json(summary_json(*store, *summary));
  } else {
    print_summary(*store, *summary);
  }
  return {};
}

}  // namespace

Command inspect_command() {
  auto flags = std::make_shared<DataFlags>();
  return {.name = "inspect",
          .summary = "Show what a store holds: revisions, objects, usage and sizes",
          .example = "sluice store inspect --data /var/lib/sluice",
          .options = {data_option(flags->data), report_option(flags->format)},
          .run = [flags](Invocation&) { return inspect(*flags); }};
}

}  // namespace sluice::store
