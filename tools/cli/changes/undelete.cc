#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <set>

#include "tools/cli/changes/deleted.h"
#include "tools/cli/commands.h"
#include "tools/command/question.h"

namespace sluice::cli {
namespace {

constexpr std::size_t namesakes_shown_max = 10;

struct UndeleteOptions {
  Choice choice;
  api::AsOf since;
  api::AsOf until;
  bool with_expired = false;
  bool is_confirmed = false;
  WriteStyle style;
};

// A namespace stands for all that is in it.
Result<std::vector<Key>> look_for_named(const UndeleteOptions& options, DeletedObjects& deleted) {
  Result<std::vector<Key>> keys = options.choice.keys();
  SLUICE_TRY(keys);
  std::map<Kind, std::set<Key>> by_kind;
  for (const Key& key : *keys) {
    if (!can_be_undeleted(key.kind)) return usage_error("events and leases cannot be undeleted");
    if (key.kind == Kind::Namespace) deleted.look_for({.ns = key.name}, options.with_expired);
    by_kind[key.kind].insert(key);
  }
  for (const auto& of_kind : by_kind) {
    const Key& first = *of_kind.second.begin();
    Filter filter{.kind = first.kind, .ns = first.ns};
    if (of_kind.second.size() == 1) filter.fields.push_back({Field::Name, first.name});
    deleted.look_for(filter, /*with_expired=*/true,
                     [named = of_kind.second](const Key& key) { return named.contains(key); });
  }
  return keys;
}

Result<> look_for_selected(const UndeleteOptions& options, const Invocation& invocation,
                           DeletedObjects& deleted) {
  const Result<Filter> filter = options.choice.filter(invocation);
  SLUICE_TRY(filter);
  deleted.look_for(*filter, options.with_expired);
  return {};
}

Result<> look_for_everything(const UndeleteOptions& options, client::Client& client,
                             DeletedObjects& deleted) {
  const Selection& selection = options.choice.selection;
  if (selection.names_namespace && !selection.all_namespaces) {
    deleted.look_for({.ns = selection.ns}, options.with_expired);
    return {};
  }
  const Result<api::ServerStatus> caller = client.call(api::GetStatus{});
  SLUICE_TRY(caller);
  for (const Text& ns : namespaces_to_list(*caller)) {
    deleted.look_for({.ns = ns}, options.with_expired);
  }
  return {};
}

// Other teams may have meant their deletions.
Result<> ask_if_widespread(const DeletedObjects& deleted) {
  std::set<Text> namespaces;
  for (const auto& [key, each] : deleted.found()) {
    if (!key.ns.empty()) namespaces.insert(key.ns);
  }
  if (namespaces.size() <= 1 ||
      ask_yes_or_no(fmt::format("Bring back {} of {} namespaces?",
                                counted(deleted.found().size(), "object"), namespaces.size()))) {
    return {};
  }
  return fail(Code::Conflict, "nothing was brought back; --dry-run lists them, and -n narrows it");
}

std::string deletion_note(const Deleted& deleted) {
  return fmt::format(": deleted at revision {}, {}, by {}", number(deleted.revision),
                     format_timestamp(deleted.time), shown_principal(deleted.principal));
}

// For the objects that `wants` and that are not `taken` yet. Each kind comes after those that it
// refers to.
template <class Wants>
std::vector<Step> steps_for(const DeletedObjects& deleted, bool with_notes, std::set<Key>& taken,
                            Wants wants) {
  std::vector<const std::pair<const Key, Deleted>*> order;
  for (const auto& each : deleted.found()) {
    if (wants(each.first) && !taken.contains(each.first)) order.push_back(&each);
  }
  std::ranges::stable_sort(
      order, {}, [](const auto* each) { return std::pair(each->first.kind, each->second.rank); });
  std::vector<Step> steps;
  steps.reserve(order.size());
  for (const auto* each : order) {
    const Key& key = each->first;
    if (key.ns.empty()) taken.insert(key);
    steps.push_back({{key, op::Undelete{each->second.uid}},
                     key.kind == Kind::Namespace,
                     with_notes ? deletion_note(each->second) : ""});
  }
  return steps;
}

// A namespace that is still being emptied loses objects until its deletion is called off, so the
// history is read once more after that.
Result<> bring_back(DeletedObjects& deleted, const std::vector<Key>& named, bool is_dry_run,
                    Batches& batches) {
  // A namespace or a queue that has been made again, as by --apply, serves the units as well.
  const auto judge = [&](const Operation& operation, const Error& why) -> Result<Refusal> {
    const Key& key = operation.key;
    const bool is_asked_for = key.kind != Kind::Namespace && std::ranges::count(named, key) > 0;
    if (why.code != Code::AlreadyExists || key.kind == Kind::Unit || is_asked_for) {
      return Refusal::Report;
    }
    report(fmt::format("{} has been made again since, and stays as it is", to_string(key)));
    return Refusal::Skip;
  };
  std::set<Key> taken;
  const auto has_no_namespace = [](const Key& key) { return key.ns.empty(); };
  SLUICE_TRY(batches.take(steps_for(deleted, is_dry_run, taken, has_no_namespace), judge));
  if (!is_dry_run && std::ranges::count(taken, Kind::Namespace, &Key::kind) > 0) {
    SLUICE_TRY(deleted.read());
  }
  return batches.take(steps_for(deleted, is_dry_run, taken, [](const Key&) { return true; }),
                      judge);
}

Result<> report_dependents(DeletedObjects& deleted, Batches& batches) {
  const auto failed = std::ranges::count_if(
      deleted.found(), [](const auto& each) { return each.second.has_failed_for_dependency; });
  if (failed > 0) {
    report(
        fmt::format("{} had failed for a dependency; if that was only deleted, use `sluice retry`",
                    counted(failed, "unit")));
  }
  const auto lost = deleted.lost_dependencies();
  SLUICE_TRY(lost);
  for (const auto& [unit, dependency] : *lost) {
    batches.refuse({Code::Conflict,
                    fmt::format("{} cannot run, since {} is not back; undelete that, and retry it",
                                to_string(unit), dependency.name)});
  }
  return {};
}

void report_what_is_left(const DeletedObjects& deleted, const std::vector<Key>& named,
                         Batches& batches) {
  const auto& namesakes = deleted.passed_over();
  for (std::size_t at = 0; at < std::min(namesakes.size(), namesakes_shown_max); ++at) {
    report(fmt::format("an earlier {} stays deleted; --until {} chooses that one",
                       to_string(namesakes[at].first), number(namesakes[at].second)));
  }
  batches.skip(namesakes.size(), "a later one had the name");
  for (const Key& key : named) {
    if (deleted.found().contains(key)) continue;
    batches.refuse({Code::NotFound, to_string(key) + " was not deleted in that time"});
  }
}

Result<> undelete(const UndeleteOptions& options, const Invocation& invocation) {
  const Choice& choice = options.choice;
  SLUICE_TRY(choice.check(invocation));
  if (options.until.index() == options.since.index() && options.until < options.since) {
    return usage_error("--until is before --since");
  }
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  DeletedObjects deleted(*client, options.since, options.until);
  Result<std::vector<Key>> named;
  if (choice.selects()) {
    SLUICE_TRY(look_for_selected(options, invocation, deleted));
  } else if (choice.words.empty()) {
    SLUICE_TRY(look_for_everything(options, *client, deleted));
  } else {
    named = look_for_named(options, deleted);
    SLUICE_TRY(named);
  }
  SLUICE_TRY(deleted.read());
  if (!options.is_confirmed && !options.style.dry_run && can_ask()) {
    SLUICE_TRY(ask_if_widespread(deleted));
  }
  Batches batches(*client, options.style,
                  {"object", {"already back", "undeleted", "no longer marked for deletion"}});
  Result<> outcome = bring_back(deleted, *named, options.style.dry_run, batches);
  if (outcome && !options.style.dry_run) outcome = report_dependents(deleted, batches);
  report_what_is_left(deleted, *named, batches);
  return batches.finish(outcome);
}

}  // namespace

Command undelete_command() {
  auto o = std::make_shared<UndeleteOptions>();
  const std::vector<Option> own{
      {"--since", "WHEN", "What was deleted from this revision or time on, or since so long ago",
       into_as_of(o->since), Use::Required},
      {"--until", "WHEN", "And not later than this", into_as_of(o->until)},
      {"--expired", "", "Also the finished units that the server has deleted for their age",
       into(o->with_expired)},
      yes_option(o->is_confirmed)};
  return {.name = "undelete",
          .summary = "Bring deleted objects back",
          .details =
              "Units come back with their owner, outcome and place in line, and with their "
              "namespace and queues if need be. One that was running waits again. Without names "
              "or a selection it takes every kind, in every namespace unless -n names one.",
          .example =
              "sluice undelete --since 10m --dry-run\nsluice undelete --since 10m train\n"
              "sluice undelete --since 1h namespace/team",
          .options = own + choice_options(o->choice) + write_options(o->style),
          .uses_server = true,
          .run = [o](Invocation& invocation) { return undelete(*o, invocation); }};
}

}  // namespace sluice::cli
