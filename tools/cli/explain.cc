#include <fmt/core.h>

#include <memory>

#include "storage/codec/json/fields.h"
#include "storage/codec/json/yaml.h"
#include "tools/cli/cluster/job_names.h"
#include "tools/cli/columns.h"
#include "tools/cli/commands.h"
#include "tools/cli/names.h"
#include "tools/cli/requests.h"
#include "tools/cli/sections.h"
#include "tools/cli/server_store.h"
#include "tools/cli/starts.h"
#include "tools/manifests/manifests.h"

namespace sluice::cli {
namespace {

Option answer_output_option(Format& format) {
  return output_option(format, {Format::Table, Format::Json, Format::Yaml});
}

template <class Answer>
Result<> print_answer(const Result<Answer>& answer, Format format,
                      void (*for_people)(const Answer&)) {
  SLUICE_TRY(answer);
  if (format == Format::Table) {
    for_people(*answer);
  } else {
    const codec::Json json = codec::json_of(*answer);
    print(format == Format::Json ? codec::to_pretty_string(json) : codec::to_yaml(json));
  }
  return {};
}

std::string name_of(const UnitSummary& unit) {
  return unit.name.empty() ? "(another namespace)" : fmt::format("{}/{}", unit.ns, unit.name);
}

std::string flavors_of(const UnitSummary& unit) {
  std::vector<std::string> names;
  for (const Text& flavor : unit.flavors) names.push_back(flavor.str());
  return join(names, ",");
}

void print_sentences(std::string_view title, const List<Text>& sentences) {
  std::vector<Row> rows;
  for (const Text& sentence : sentences) rows.push_back({sentence.str()});
  print_section(title, {""}, rows);
}

void print_units(const std::string& title, const List<UnitSummary>& units, std::int64_t count) {
  std::vector<Row> rows;
  for (const UnitSummary& unit : units) {
    rows.push_back({name_of(unit), unit.cluster_queue.str(), std::string(to_string(unit.phase)),
                    std::to_string(unit.priority), format_amounts(unit.amounts)});
  }
  const bool is_part = count > std::ssize(units);
  print_section(is_part ? fmt::format("{} ({} of {})", title, units.size(), count) : title,
                {"UNIT", "CLUSTER-QUEUE", "PHASE", "PRIORITY", "AMOUNTS"}, rows);
}

std::string describe_start(const StartEstimate& start, Timestamp now) {
  if (!start.time) return fmt::format("unknown: {}", start.unknown);
  if (*start.time <= now) return "at once, if the assumptions below hold";
  return fmt::format("{} ({})", format_start(*start.time, now), format_timestamp(*start.time));
}

void print_plans(std::string_view title, std::span<const BackfillPlan> plans, Timestamp now) {
  std::vector<Row> rows;
  for (const BackfillPlan& plan : plans) {
    Amounts spare;
    for (const SpareQuota& quota : plan.spare) add_to(spare, quota.resource, quota.amount);
    rows.push_back({to_string(plan.scope), name_of(plan.unit), flavors_of(plan.unit),
                    format_amounts(plan.unit.amounts),
                    plan.start ? format_start(*plan.start, now) : "unknown",
                    plan.start ? format_timestamp(*plan.start) : "", format_amounts(spare)});
  }
  print_section(title, {"SCOPE", "UNIT", "FLAVORS", "AMOUNTS", "START", "AT", "SPARE-THEN"}, rows);
}

void print_standing(const Explanation& answer) {
  Facts facts;
  facts.add("Unit", fmt::format("{}/{}", answer.unit.ns, answer.unit.name));
  facts.add("Phase", to_string(answer.phase));
  facts.add("Reason", answer.reason);
  facts.add("Queue", answer.local_queue);
  facts.add("Cluster queue", answer.cluster_queue);
  facts.add("Priority", std::to_string(answer.priority));
  if (const Box<LinePosition>& position = answer.position) {
    facts.add("Position", fmt::format("{} of {} in the cluster queue, {} in its local queue",
                                      position->in_cluster_queue + 1, position->waiting,
                                      position->in_local_queue + 1));
  }
  if (answer.start) facts.add("Start", describe_start(*answer.start, answer.time));
  facts.print_all();
}

void print_remedies(const Explanation& answer) {
  List<Text> lines;
  for (const Remedy& remedy : answer.remedies) {
    lines.push_back(fmt::format("{}{}", remedy.summary,
                                remedy.smallest ? "" : " (Not every smaller change was tried.)"));
  }
  if (!answer.remedies_unknown.empty()) {
    lines.push_back(fmt::format("{} unknown: {}.", lines.empty() ? "That is" : "Other ways are",
                                answer.remedies_unknown));
  }
  print_sentences(answer.remedies.size() > 1 ? "Any one of these would admit it now"
                                             : "What would admit it now",
                  lines);
}

void print_quota(const Explanation& answer) {
  std::vector<Row> rows;
  for (const FlavorStanding& flavor : answer.flavors) {
    if (!flavor.unsuitable.empty()) {
      rows.push_back(
          {flavor.pod_set.str(), flavor.name.str(), "", "", "", "", "", flavor.unsuitable.str()});
    }
    for (const ResourceStanding& resource : flavor.resources) {
      const auto shown = [&](Amount amount) { return format_amount(resource.name, amount); };
      const bool is_short = resource.missing > 0;
      const std::string limit = fmt::format(
          "{} of {}", resource.limit == QuotaField::BorrowingLimit ? "borrowing limit" : "quota",
          to_string(resource.limited_by));
      rows.push_back({flavor.pod_set.str(), flavor.name.str(), resource.name.str(),
                      shown(resource.requested), shown(resource.free),
                      is_short ? shown(resource.missing) : "", shown(resource.capacity),
                      is_short ? limit : ""});
    }
  }
  print_section(
      "Quota",
      {"POD-SET", "FLAVOR", "RESOURCE", "REQUESTED", "FREE", "MISSING", "CAPACITY", "LIMITED-BY"},
      rows);
}

void print_holders(const Explanation& answer) {
  std::set<Text> printed;  // Several pod sets may be short of one flavor.
  for (const FlavorStanding& flavor : answer.flavors) {
    if (flavor.queues.empty() || !printed.insert(flavor.name).second) continue;
    std::vector<Row> rows;
    for (const QueueUse& use : flavor.queues) {
      rows.push_back({to_string(use.member), format_amounts(use.used), format_amounts(use.nominal),
                      format_amounts(use.withheld)});
    }
    print_section(fmt::format("Who has what is short in flavor {}", flavor.name),
                  {"MEMBER", "USED", "NOMINAL", "IDLE-AND-NOT-LENT"}, rows);
    print_units("The units that hold most of it", flavor.holders, flavor.holder_count);
  }
}

void print_explanation(const Explanation& answer) {
  print_line(answer.message);
  for (const Text& note : answer.notes) print_line(note);
  print("\n");
  print_standing(answer);
  if (answer.start) print_sentences("The start assumes", answer.start->assumptions);
  if (answer.plan) print_plans("Backfill's plan", {answer.plan.get(), 1}, answer.time);
  print_remedies(answer);
  print_units("Evicted units that it waits for", answer.victims, answer.victim_count);
  std::vector<Row> checks;
  for (const CheckState& check : answer.checks) {
    checks.push_back({check.name.str(),
                      std::string(verdict_words()[static_cast<std::size_t>(check.state)]),
                      format_age(answer.time - check.last_transition_time), check.message.str()});
  }
  print_section("Admission checks that it needs", {"CHECK", "STATE", "FOR", "MESSAGE"}, checks);
  print_quota(answer);
  print_holders(answer);
  if (answer.position)
    print_units("Ahead of it", answer.position->ahead, answer.position->in_cluster_queue);
}

void print_estimates(const Estimates& estimates) {
  if (!estimates.starts.empty()) {
    Table table({"NAMESPACE", "NAME", "START", "AT"});
    for (const UnitStart& start : estimates.starts) {
      table.add({start.ns.str(), start.name.str(), format_start(start.time, estimates.time),
                 format_timestamp(start.time)});
    }
    table.print_rows();
    print_sentences("These assume", estimates.assumptions);
  }
  print_plans("Backfill's plans", estimates.plans, estimates.time);
  if (!estimates.unknown.empty()) {
    report(fmt::format("the start of {} waiting unit is unknown: {}",
                       estimates.starts.empty() ? "every" : "any other", estimates.unknown));
  } else if (estimates.starts.empty()) {
    report("no waiting unit found");
  }
}

void print_consequences(const Consequences& answer) {
  const std::vector<std::string_view>& fates = codec::description_of<Fate>().names;
  std::map<Fate, std::int64_t> counts;
  Table table({"FATE", "UNIT", "CLUSTER-QUEUE", "FLAVORS", "AMOUNTS", "WHY"});
  for (const Consequence& each : answer.units) {
    ++counts[each.fate];
    table.add({std::string(fates[static_cast<std::size_t>(each.fate)]),
               name_of(each.unit) + (each.is_new ? " (new)" : ""), each.unit.cluster_queue.str(),
               flavors_of(each.unit), format_amounts(each.unit.amounts), each.message.str()});
  }
  std::vector<std::string> totals;
  totals.reserve(counts.size() + 1);
  for (const auto& [fate, count] : counts) {
    totals.push_back(fmt::format("{} {}", count, fates[static_cast<std::size_t>(fate)]));
  }
  if (answer.unlisted > 0) totals.push_back(fmt::format("{} more not listed", answer.unlisted));
  if (!totals.empty()) {
    table.print_rows();
    print("\n");
    print_line(
        fmt::format("{}: {}.", answer.unknown.empty() ? "In all" : "So far", join(totals, ", ")));
  }
  if (!answer.unknown.empty()) {
    print_line(
        fmt::format("The {} is unknown: {}.", totals.empty() ? "outcome" : "rest", answer.unknown));
  } else if (totals.empty()) {
    print_line("No unit would be admitted or preempted.");
  }
  for (const Text& note : answer.notes) print_line(note);
}

struct ExplainOptions {
  Targets target;
  bool thorough = false;
  Format format = Format::Table;
};

struct WhatIfOptions {
  std::vector<std::string> paths;
  manifests::Options reading;
  Format format = Format::Table;
};

Error locate_in(const std::vector<manifests::File>& files, Error error) {
  for (const manifests::File& file : files) {
    if (!error.operation) break;
    const auto count = static_cast<std::uint32_t>(file.operations().size());
    if (*error.operation < count) return file.locate(std::move(error));
    *error.operation -= count;
  }
  return error;
}

Result<> ask_what_if(const WhatIfOptions& options, Invocation& invocation) {
  ServerStore store(invocation);
  manifests::Options reading = options.reading;
  reading.store = &store;
  const auto files = manifests::read_files(options.paths, reading);
  SLUICE_TRY(files);
  api::WhatIf request;
  for (const manifests::File& file : *files) {
    for (const std::string& warning : file.warnings) report("warning: " + warning);
    if (!file.entries.empty()) request.transactions.push_back({file.operations()});
  }
  const Result<Consequences> answer = store.call(std::move(request));
  if (!answer) return tl::unexpected(locate_in(*files, answer.error()));
  // A script must not take an unknown outcome for "nobody is preempted".
  if (!answer->unknown.empty()) invocation.exit_code = 1;
  return print_answer(answer, options.format, print_consequences);
}

}  // namespace

Command explain_command() {
  auto o = std::make_shared<ExplainOptions>();
  return {.name = "explain",
          .summary = "Say why a unit waits, what would admit it, and when it will start",
          .example = "sluice explain train\nsluice explain train -n vision --thorough -o json",
          .options = {{"", "UNIT", "The unit's name, or its job as job/NAME", into(o->target.words),
                       Use::RepeatedAtLeastOnce},
                      {"--thorough", "", "Look further ahead, for up to a second or so",
                       into(o->thorough)},
                      namespace_option(o->target.ns),
                      answer_output_option(o->format)},
          .uses_server = true,
          .run = [o](Invocation& invocation) -> Result<> {
            const Result<Targets> named = with_units_of_jobs(o->target, invocation);
            SLUICE_TRY(named);
            const Result<Key> unit = named->one_key();
            SLUICE_TRY(unit);
            if (unit->kind != Kind::Unit) return usage_error("only a unit can be explained");
            return print_answer(read_once(invocation, api::Explain{*unit, o->thorough}), o->format,
                                print_explanation);
          }};
}

Command estimates_command() {
  auto o = std::make_shared<ExplainOptions>();
  return {.name = "estimates",
          .summary = "List when the waiting units of a queue's cohort tree will start",
          .details = "It takes run times from `submit --expected-duration`, or else --time-limit.",
          .example = "sluice get estimates gpus\nsluice get estimates clusterqueue/gpus -o json",
          .options = {{"", "QUEUE", "A local queue, or clusterqueue/NAME", into(o->target.words),
                       Use::RepeatedAtLeastOnce},
                      namespace_option(o->target.ns),
                      answer_output_option(o->format)},
          .uses_server = true,
          .run = [o](Invocation& invocation) -> Result<> {
            const Result<Key> queue = o->target.one_key(Kind::LocalQueue);
            SLUICE_TRY(queue);
            return print_answer(read_once(invocation, api::Estimate{*queue}), o->format,
                                print_estimates);
          }};
}

Command what_if_command() {
  auto o = std::make_shared<WhatIfOptions>();
  return {
      .name = "what-if",
      .summary = "Show who would be admitted and who preempted if files were applied",
      .details =
          "Nothing is changed. It takes the files that `apply` takes, and exits 1 if "
          "applying them would be refused or the outcome is unknown.",
      .example =
          "sluice what-if -f more-quota.yaml\nsluice what-if -f job.yaml --queue gpus -o json",
      .options = file_options(o->paths, o->reading) + std::vector{answer_output_option(o->format)},
      .uses_server = true,
      .run = [o](Invocation& invocation) { return ask_what_if(*o, invocation); }};
}

}  // namespace sluice::cli
