#include "engine/engine.h"

#include <fmt/core.h>

#include "engine/admission/devices.h"
#include "engine/admission/line.h"
#include "engine/explain/answers.h"
#include "engine/explain/overview.h"
#include "engine/explain/unit_search.h"
#include "engine/lifecycle/cascade.h"
#include "engine/lifecycle/deadlines.h"
#include "engine/lifecycle/operations.h"
#include "engine/lifecycle/queue_status.h"
#include "engine/lifecycle/reconcile.h"
#include "engine/model/check.h"

namespace sluice {
struct Engine::Parts {
  EngineOptions options;
  Books books;
  Revision head{};
  Agenda agenda;
  Timers timers;
  bool is_agenda_complete = false;  // The agenda covers everything that put() has brought.
  Timestamp last_time;

  Draft begin(Now now) {
    last_time = now.wall;
    if (!std::exchange(is_agenda_complete, true)) agenda.note_everything(books);
    return {books, head, now};
  }

  bool is_at_rest() const {
    return is_agenda_complete && !agenda.has_work() && !books.dependencies().has_decided();
  }

  explain::Live live() { return {books, head, options, is_at_rest()}; }

  bool lacks_default_namespace() const {
    return !books.objects().find(Kind::Namespace, default_namespace);
  }

  void look_again_at(const Key& key) {
    if (is_agenda_complete) agenda.to_reconcile.push_back(key);
  }

  void take_back(Draft& draft) {
    draft.undo();
    // Putting an object back resets what reconcile() had told the books about it.
    for (const Change& change : draft.changes()) {
      if (!change.previous) continue;
      agenda.note({ChangeType::Updated, change.cause, change.previous, change.object}, books);
    }
  }

  void follow_request(Draft& draft, bool dry_run) {
    const std::size_t changes_max = options.cascade_changes_max;
    if (!dry_run) return Cascade(draft, agenda, timers, changes_max).follow_request();
    Agenda scratch = agenda;
    for (auto& [root, tree] : scratch.trees) tree.is_left_over = false;
    timers.freeze(true);
    Cascade(draft, scratch, timers, changes_max).follow_request();
    timers.freeze(false);
    take_back(draft);
  }
};

Engine::Engine(const EngineOptions& options) : parts_(std::make_unique<Parts>()) {
  parts_->options = options;
}

Engine::~Engine() = default;

Result<Outcome> Engine::apply(const Transaction& transaction, Now now, const Author& author) {
  const std::vector<Operation>& operations = transaction.operations;
  if (operations.size() > limits::transaction_operations_max) {
    return fail(Code::TooLarge, fmt::format("the transaction has {} operations; the limit is {}",
                                            operations.size(), limits::transaction_operations_max));
  }
  Draft draft = parts_->begin(now);
  Outcome outcome;
  outcome.results.reserve(operations.size());
  for (const Operation& operation : operations) {
    Written result = perform(draft, parts_->options, author, operation);
    if (!result) {
      parts_->take_back(draft);
      Error& error = result.error();
      error.operation = static_cast<std::uint32_t>(outcome.results.size());
      if (!error.subject) error.subject = operation.key;
      return tl::unexpected<Error>(std::move(error));
    }
    outcome.results.push_back(std::move(*result));
  }
  // After all operations, so that one transaction can move quota in any order.
  if (Result<> checked = check_device_quota(parts_->books, operations); !checked) {
    parts_->take_back(draft);
    return tl::unexpected<Error>(std::move(checked.error()));
  }
  const std::size_t asked_for = draft.changes().size();
  if (asked_for > 0) parts_->follow_request(draft, transaction.dry_run);
  outcome.changes = std::move(draft.changes());
  for (Change& change : std::span(outcome.changes).subspan(asked_for)) change.is_follow_up = true;
  return outcome;
}

std::vector<Change> Engine::advance(Now now) {
  Draft draft = parts_->begin(now);
  if (parts_->lacks_default_namespace()) {
    const Object fresh = make_object({Kind::Namespace, {}, default_namespace});
    SLUICE_CHECK(create_object(draft, parts_->options, {fresh.definition}).has_value());
  }
  Cascade cascade(draft, parts_->agenda, parts_->timers, parts_->options.cascade_changes_max);
  cascade.catch_up();
  cascade.store_counters();
  return std::move(draft.changes());
}

std::optional<Instant> Engine::next_deadline() const {
  if (!parts_->is_at_rest() || parts_->lacks_default_namespace()) return Instant{};
  const std::optional<Instant> timer = parts_->timers.next();
  const std::optional<Instant> counters = parts_->agenda.counters.next();
  if (timer && counters) return std::min(*timer, *counters);
  return timer ? timer : counters;
}

void Engine::put(const Change& change) {
  const bool removed = change.type == ChangeType::Deleted;
  parts_->books.put(change.key(), removed ? nullptr : change.object);
  if (removed) parts_->timers.set(*change.object, {}, {});
  parts_->is_agenda_complete = false;
  skip_to(change.revision());
}

void Engine::skip_to(Revision revision) { parts_->head = std::max(parts_->head, revision); }

Revision Engine::head() const { return parts_->head; }

std::int64_t Engine::work() const { return parts_->books.meter().total(); }

Result<ObjectPtr> Engine::renew(const Key& unit, Revision epoch, Now now) {
  ObjectPtr object = unit.kind == Kind::Unit ? find(unit) : nullptr;
  if (!object) return not_found(unit);
  // A unit that was submitted claimed gets new epochs, which its holder may not have seen yet.
  const UnitStatus& status = status_of(*object);
  if (!status.claim || epoch < claimed_at(*object) || epoch > status.epoch) {
    return fail(Code::Conflict, fmt::format("the claim of epoch {} on {} has ended", number(epoch),
                                            to_string(unit)));
  }
  parts_->timers.start(*object, full_lease(*object), now);
  return object;
}

void Engine::extend_claims_to(Instant instant) { parts_->timers.extend_leases_to(instant); }

bool Engine::has_claimable(const Key& key, const Author& author) const {
  return next_to_claim(parts_->books, key, author) != nullptr;
}

bool Engine::unload(const Object& unit, bool outlived) {
  Books& books = parts_->books;
  if (books.is_awaited(unit.key()) || has_step_toward_deletion(unit, books, outlived)) return false;
  parts_->timers.set(unit, {}, {});
  books.unloaded().add(unit.key().ns, 1);
  books.put(Key(unit.key()), nullptr);
  return true;
}

void Engine::load(const ObjectPtr& unit, Now now) {
  Books& books = parts_->books;
  books.unloaded().add(unit->key().ns, -1);
  books.put(unit->key(), unit);
  parts_->timers.set(*unit, deadlines_of(*unit, books, now), now);
  if (books.is_terminating(unit->key().ns)) parts_->look_again_at(unit->key());
}

std::vector<Key> Engine::ended_dependencies() const {
  return parts_->books.dependencies().decided();
}

void Engine::count_unloaded(const Text& ns, std::int64_t more) {
  parts_->books.unloaded().add(ns, more);
}

void Engine::set_unloaded_filter(std::function<bool(const Key&)> may_have) {
  parts_->books.unloaded().set_filter(std::move(may_have));
}

bool Engine::has_unloaded(const Text& ns) const {
  const Unloaded& unloaded = parts_->books.unloaded();
  return ns.empty() ? unloaded.count() > 0 : unloaded.has_any_in(ns);
}

bool Engine::may_be_unloaded(const Key& key) const {
  return parts_->books.unloaded().may_have(key);
}

void Engine::replace(Object unit) {
  parts_->books.sharing().share(unit.definition.edit());
  const ObjectPtr same = std::make_shared<const Object>(std::move(unit));
  parts_->books.put(same->key(), same);
  // That has reset what reconcile() had told the books about it.
  if (is_reserved(*same)) parts_->look_again_at(same->key());
}

std::size_t Engine::count_claimable(const Key& key, const Author& author, std::size_t most) const {
  return count_to_claim(parts_->books, key, author, most);
}

ObjectPtr Engine::find(const Key& key) const { return parts_->books.objects().find(key); }

std::size_t Engine::count(Kind kind) const {
  const Books& books = parts_->books;
  return books.objects().count(kind) + (kind == Kind::Unit ? books.unloaded().count() : 0);
}

const Settings& Engine::settings() const { return parts_->books.settings(); }

void Engine::scan(const Key& from, const std::function<bool(const ObjectPtr&)>& visit) const {
  parts_->books.objects().scan(from, visit);
}

ObjectPtr Engine::with_live_status(const ObjectPtr& object) {
  if (!has_counters(object->kind())) return object;
  Object live = *object;
  live.status = live_status(*object, parts_->books, parts_->last_time);
  return std::make_shared<const Object>(std::move(live));
}

Result<std::vector<QueuePosition>> Engine::positions(const Key& queue, std::size_t offset,
                                                     std::size_t limit) {
  Forest& forest = parts_->books.forest();
  const LocalQueueBook* local = forest.find_local_queue(queue);
  const bool is_known = queue.kind == Kind::ClusterQueue ? find(queue) != nullptr
                                                         : local != nullptr && local->is_running();
  if (!is_known) return not_found(queue);
  ClusterQueueBook& book =
      local != nullptr ? *local->cluster_queue : *forest.find_cluster_queue(queue.name);

  std::vector<QueuePosition> page;
  for (const PlacedUnit& placed :
       page_of_line(parts_->books, forest.in_tree(book), local, offset, limit)) {
    page.push_back({find(placed.unit->key()), placed.in_cluster_queue, placed.in_local_queue});
  }
  return page;
}

Result<Deferred<Explanation>> Engine::explain(const Key& unit, const Inquiry& inquiry) {
  return explain::explain(parts_->live(), unit, inquiry);
}

Result<Deferred<Estimates>> Engine::estimate(const Key& queue, const Inquiry& inquiry) {
  return explain::estimate(parts_->live(), queue, inquiry);
}

Result<Deferred<Consequences>> Engine::what_if(std::vector<Transaction> files,
                                               const Inquiry& inquiry) {
  return explain::what_if(parts_->live(), std::move(files), inquiry);
}

Overview Engine::overview(const OverviewQuery& query) { return overview_of(parts_->books, query); }

SearchStep Engine::search(const UnitSearch& search) const {
  return search_step(parts_->books, search);
}

std::vector<std::string> Engine::audit() const { return parts_->books.audit(); }

}  // namespace sluice
