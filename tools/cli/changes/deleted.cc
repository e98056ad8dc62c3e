#include "tools/cli/changes/deleted.h"

#include <fmt/core.h>

#include "engine/books/unit_state.h"

namespace sluice::cli {
namespace {

void add_needs_of_quota(const Text& cohort, const List<ResourceGroup>& groups,
                        std::vector<Key>& needs) {
  if (!cohort.empty()) needs.push_back({Kind::Cohort, {}, cohort});
  for (const ResourceGroup& group : groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      needs.push_back({Kind::ResourceFlavor, {}, flavor.name});
    }
  }
}

void add_needs_of_unit(const Object& unit, std::vector<Key>& needs) {
  if (is_finished(unit)) return;
  const UnitSpec& spec = spec_of(unit);
  if (!spec.queue_name.empty()) needs.push_back(local_queue_of(unit));
  if (const auto& ref = spec.priority_class_ref) needs.push_back({ref->kind, {}, ref->name});
  for (const std::size_t place : awaited_places(progress_of(status_of(unit)).awaited)) {
    needs.push_back({Kind::Unit, unit.key().ns, spec.start->after[place]});
  }
}

std::vector<Key> needs_of(const Object& object) {
  std::vector<Key> needs;
  if (!object.key().ns.empty()) needs.push_back({Kind::Namespace, {}, object.key().ns});
  const Spec& spec = object.definition->spec;
  if (object.kind() == Kind::Unit) {
    add_needs_of_unit(object, needs);
  } else if (const auto* local = std::get_if<LocalQueueSpec>(&spec)) {
    if (!local->cluster_queue.empty())
      needs.push_back({Kind::ClusterQueue, {}, local->cluster_queue});
  } else if (const auto* cohort = std::get_if<CohortSpec>(&spec)) {
    add_needs_of_quota(cohort->parent_name, cohort->resource_groups, needs);
  } else if (const auto* queue = std::get_if<ClusterQueueSpec>(&spec)) {
    add_needs_of_quota(queue->cohort_name, queue->resource_groups, needs);
    if (!queue->admission_checks_strategy) return needs;
    for (const CheckRule& check : queue->admission_checks_strategy->admission_checks) {
      needs.push_back({Kind::AdmissionCheck, {}, check.name});
    }
  }
  return needs;
}

// The head of the line has the first call on free quota. A unit that came back before one that it
// awaits would take that for deleted, and fail.
Rank rank_to_come_back(const Object& object) {
  if (object.kind() != Kind::Unit) return {};
  const bool awaits = awaits_dependencies(object) && !is_finished(object);
  Rank rank = awaits ? oldest_first(object) : first_in_line_first(object);
  std::get<0>(rank) = awaits ? 2 : is_finished(object) ? 1 : 0;
  return rank;
}

// Null for an object that is missing, or that the caller may not see.
Result<ObjectPtr> find_visible(client::Client& client, const Key& key, api::AsOf as_of = {}) {
  Result<ObjectPtr> found = client.get(key, as_of);
  if (found) return found;
  const Code code = found.error().code;
  return code == Code::NotFound || code == Code::Forbidden ? ObjectPtr() : found;
}

Error with_way_out(client::Client& client, const api::AsOf& since, Error expired) {
  const Result<api::ServerStatus> status = client.call(api::GetStatus{});
  const auto* revision = std::get_if<Revision>(&since);
  if (!status) return expired;
  if (revision != nullptr && *revision > status->head) {
    return {Code::Invalid, fmt::format("there is no revision {} yet; the newest is {}",
                                       number(*revision), number(status->head))};
  }
  expired.message += fmt::format(
      ". --since {} brings back all that is kept; what was deleted before is only in a backup",
      number(next(status->floor)));
  return expired;
}

}  // namespace

void DeletedObjects::look_for(Filter filter, bool with_expired, Test test) {
  searches_.push_back({{std::move(filter), since_, with_expired}, std::move(test)});
}

Result<> DeletedObjects::read() {
  for (Search& search : searches_) SLUICE_TRY(read(search));
  for (const auto& [key, deleted] : found_) {
    for (const Key& need : deleted.needs) {
      if (looked_up_.insert(need).second) wanted_.push_back(need);
    }
  }
  while (!wanted_.empty()) {
    const Key key = std::move(wanted_.back());
    wanted_.pop_back();
    if (!found_.contains(key)) SLUICE_TRY(add_if_deleted(key));
  }
  return {};
}

Result<> DeletedObjects::read(Search& search) {
  for (bool more = true; more;) {
    const Result<api::DeletionPage> page = client_.call(search.request);
    if (!page && page.error().code == Code::Expired) {
      return tl::unexpected(with_way_out(client_, search.request.since, page.error()));
    }
    SLUICE_TRY(page);
    if (!first_) first_ = page->first;
    for (const api::HistoryEntry& entry : page->entries) {
      if (is_too_late(entry)) return {};
      if (!search.test || search.test(entry.change.key())) add(entry);
    }
    search.request.since = page->next;
    more = page->more;
  }
  return {};
}

bool DeletedObjects::is_too_late(const api::HistoryEntry& entry) const {
  if (const auto* last = std::get_if<Revision>(&until_)) return entry.change.revision() > *last;
  const auto* end = std::get_if<Timestamp>(&until_);
  return end != nullptr && entry.time > *end;
}

void DeletedObjects::add(const api::HistoryEntry& entry) {
  const Object& object = *entry.change.object;
  const auto [place, is_new] = found_.try_emplace(object.key());
  Deleted& known = place->second;
  if (known.revision >= object.revision) return;
  if (!is_new && known.uid != object.metadata().uid) {
    passed_over_.emplace_back(object.key(), known.revision);
  }
  known = {object.metadata().uid, object.revision,           entry.time,
           entry.principal,       rank_to_come_back(object), needs_of(object)};
  if (object.kind() != Kind::Unit) return;
  known.arrival = arrival_of(object);
  known.has_failed_for_dependency = has_failed_for_dependency(object);
}

Result<std::vector<std::pair<Key, Key>>> DeletedObjects::lost_dependencies() {
  std::vector<std::pair<Key, Key>> lost;
  std::map<Key, std::optional<Revision>> arrivals;
  for (const auto& [key, deleted] : found_) {
    for (const Key& need : deleted.needs) {
      if (need.kind != Kind::Unit) continue;
      const auto [known, is_new] = arrivals.try_emplace(need);
      if (is_new) {
        const Result<ObjectPtr> present = find_visible(client_, need);
        SLUICE_TRY(present);
        if (*present) known->second = arrival_of(**present);
      }
      // A later unit of that name is another one.
      if (known->second && *known->second < deleted.arrival) continue;
      lost.emplace_back(key, need);
      break;
    }
  }
  return lost;
}

Result<> DeletedObjects::add_if_deleted(const Key& key) {
  Result<ObjectPtr> object = find_visible(client_, key);
  SLUICE_TRY(object);
  if (!*object || (*object)->metadata().deletion_time) {
    const Result<api::HistoryPage> history = client_.call(api::History{.key = key, .limit = 1});
    if (!history && history.error().code == Code::Forbidden) return {};
    SLUICE_TRY(history);
    if (history->entries.empty()) return {};
    const api::HistoryEntry& last = history->entries.back();
    // Nothing can be without its namespace. Any other object that went earlier was not missed.
    const Result<bool> counts = key.kind == Kind::Namespace ? true : began_in_range(last);
    SLUICE_TRY(counts);
    if (!*counts) return {};
    add(last);
    object = last.change.object;
  }
  for (const Key& need : needs_of(**object)) {
    if (looked_up_.insert(need).second) wanted_.push_back(need);
  }
  return {};
}

Result<bool> DeletedObjects::began_in_range(const api::HistoryEntry& last) {
  if (last.change.revision() < first_) return false;
  const Result<ObjectPtr> then =
      find_visible(client_, last.change.key(), Revision{number(first_.value_or(Revision{1})) - 1});
  SLUICE_TRY(then);
  return !*then || (*then)->metadata().uid != last.change.object->metadata().uid ||
         !(*then)->metadata().deletion_time;
}

}  // namespace sluice::cli
