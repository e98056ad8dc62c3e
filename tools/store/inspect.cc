#include <fmt/core.h>

#include "storage/summary.h"
#include "storage/usage.h"
#include "storage/verify.h"
#include "tools/cli/names.h"
#include "tools/cli/usage_report.h"
#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

using codec::Json;

struct InspectFlags {
  std::string data;
  Format format = Format::Table;
};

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

Json summary_json(const storage::ReadOnlyStore& store, const storage::Summary& summary) {
  Json objects = Json::object();
  for (const auto& [kind, count] : summary.objects) objects.set(info(kind).name, json_count(count));
  Json units = Json::object();
  for (const auto& [phase, count] : summary.units) units.set(to_string(phase), json_count(count));
  Json queues = Json::array();
  for (const ObjectPtr& queue : summary.cluster_queues) {
    queues.edit_items().push_back(queue_json(*queue));
  }
  const storage::DiskUse use = disk_use(store);
  return Json::object({{"format", json_count(store.format)},
                       {"storeId", Json::string(to_string(store.id))},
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

void print_summary(const storage::ReadOnlyStore& store, const storage::Summary& summary) {
  std::vector<std::string> objects;
  for (const auto& [kind, count] : summary.objects) {
    objects.push_back(fmt::format("{}={}", info(kind).plural, count));
  }
  std::vector<std::string> units;
  for (const auto& [phase, count] : summary.units) {
    units.push_back(fmt::format("{}={}", to_string(phase), count));
  }
  const storage::DiskUse use = disk_use(store);
  Table table({"", ""});
  table.add({store.backup ? "Backup:" : "Store:", store.directory});
  table.add({"Store id:", to_string(store.id)});
  table.add({"Format:", std::to_string(store.format)});
  table.add(
      {"Revisions:",
       fmt::format("{} to {}, in {}", position_text(summary.floor), position_text(summary.head),
                   counted(summary.head.commits - summary.floor.commits, "commit"))});
  table.add({"Objects:", join(objects, " ")});
  table.add({"Units:", join(units, " ")});
  table.add({"On disk:", fmt::format("{}: journal {}, objects {}, log and reserve {}",
                                     format_size(use.total()), format_size(use.journal),
                                     format_size(use.current + use.base), format_size(use.other))});
  table.print_rows();
  if (!summary.cluster_queues.empty()) print_queues(summary.cluster_queues);
}

Result<> inspect(const InspectFlags& flags) {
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

Json json_lines(const std::vector<std::string>& lines) {
  List<Json> items;
  for (const std::string& line : lines) items.push_back(Json::string(line));
  return Json::array(std::move(items));
}

Result<> verify_store(const InspectFlags& flags, Invocation& invocation) {
  auto store = open_to_read(flags.data);
  if (!store && store.error().code != Code::Damaged) return tl::unexpected(store.error());
  const Result<storage::Verdict> verdict = store
                                               ? verify(store->snapshot, ProgressLine().callback())
                                               : storage::Verdict{{store.error().message}};
  SLUICE_TRY(verdict);
  const bool sound = verdict->findings.empty();
  if (!sound) invocation.exit_code = 1;

  if (flags.format == Format::Json) {
    print_json(Json::object({{"ok", Json::boolean(sound)},
                             {"head", store ? json_revision(store->snapshot.head()) : Json()},
                             {"objects", json_count(verdict->objects)},
                             {"findings", json_lines(verdict->findings)},
                             {"warnings", json_lines(verdict->warnings)}}));
    return {};
  }
  for (const std::string& line : verdict->warnings) print_line("warning: " + line);
  for (const std::string& line : verdict->findings) print_line(line);
  if (sound) {
    print_line(fmt::format("ok: {} and revisions {} to {} verified",
                           counted(verdict->objects, "object"), number(store->snapshot.floor()),
                           number(store->snapshot.head())));
  } else if (store) {
    report(fmt::format("{0} is damaged; salvage it with `sluice store repair --data {0} --to NEW`",
                       store->directory));
  }
  return {};
}

}  // namespace

Command inspect_command() {
  auto flags = std::make_shared<InspectFlags>();
  return {.name = "inspect",
          .summary = "Show what a store holds: revisions, objects, usage and sizes",
          .example = "sluice store inspect --data /var/lib/sluice",
          .options = {data_option(flags->data), report_option(flags->format)},
          .run = [flags](Invocation&) { return inspect(*flags); }};
}

Command usage_command() {
  auto data = std::make_shared<std::string>();
  Command command = cli::usage_command_on([data](const UsageQuery& query, const Invocation&) {
    return open_to_read(*data).and_then([&](storage::ReadOnlyStore store) {
      if (!store.backup) return report_usage(store.snapshot, query, cli::wall_time());
      // It does not know how long its units went on running, so its last change counts as now.
      Result<UsageReport> usage = report_usage(store.snapshot, query, Timestamp{});
      if (!usage && usage.error().field == "since") {
        usage.error().message = "must not be after the backup's last change";
      }
      return usage;
    });
  });
  command.example = "sluice store usage --data /var/lib/sluice --since 30d -o csv";
  command.options.insert(command.options.begin(), data_option(*data));
  return command;
}

Command verify_command() {
  auto flags = std::make_shared<InspectFlags>();
  return {.name = "verify",
          .summary = "Check a store from its checksums to its quota books",
          .details =
              "It prints one line for each finding, and exits 1 if there is any. A unit "
              "whose pod template would now be refused gets a warning, which is no finding.",
          .example = "sluice store verify --data /var/lib/sluice",
          .options = {data_option(flags->data), report_option(flags->format)},
          .run = [flags](Invocation& invocation) { return verify_store(*flags, invocation); }};
}

}  // namespace sluice::store
