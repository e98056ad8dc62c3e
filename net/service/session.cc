#include "net/service/session.h"

#include <algorithm>
#include <utility>

#include "engine/lifecycle/apply.h"
#include "engine/validation/validation.h"
#include "net/service/backend.h"
#include "net/service/undeletions.h"

namespace sluice::service {
namespace {

// So at most 256 requests of a session wait for reads.
constexpr std::size_t put_off_bytes_max = 4 * limits::mib;
constexpr std::size_t put_off_bytes_min = put_off_bytes_max / 256;

// Passes the error on, and tells the observer if it refuses the caller access.
tl::unexpected<Error> refuse(const Backend& backend, const Caller& caller, const Error& why) {
  if (why.code == Code::Forbidden && !is_due_to_deletion(why) && caller.options.credentials) {
    backend.observer.on_refused(caller.options.credentials->peer, caller.permissions->name, why);
  }
  return tl::unexpected(why);
}

// Calls `serve` with where to answer, unless the request is refused. `rule` checks the permissions.
template <class T, class Rule, class Serve>
void if_allowed(Backend& backend, const std::shared_ptr<Caller>& caller, Reply<T>& reply, Rule rule,
                Serve serve) {
  Return<T> to{caller, std::move(reply)};
  const Result<> allowed =
      check_serving(backend, *caller).and_then([&] { return rule(*caller->permissions); });
  if (!allowed)
    return backend.pipeline.answer(std::move(to), refuse(backend, *caller, allowed.error()));
  serve(std::move(to));
}

constexpr auto anybody = [](const Permissions&) { return Result<>(); };

// Of a key or a filter.
template <class What>
auto readers_of(const What& what) {
  return [&what](const Permissions& permissions) { return permissions.may_read(what); };
}

// If the list is empty, it becomes that of the namespaces which the caller is limited to.
auto readers_of_each(std::vector<Text>& namespaces) {
  return [&namespaces](const Permissions& permissions) -> Result<> {
    if (namespaces.empty()) namespaces = permissions.namespaces;
    for (const Text& ns : namespaces) {
      SLUICE_TRY(permissions.may_read(Filter{.kind = Kind::LocalQueue, .ns = ns}));
    }
    return {};
  };
}

auto readers_of_positions(const Key& queue) {
  return [&queue](const Permissions& permissions) { return permissions.may_read_positions(queue); };
}

auto claimants_of(Backend& backend, const Key& key) {
  return [&](const Permissions& permissions) -> Result<> {
    SLUICE_TRY(check_leading(backend));
    return PermittedAuthor(permissions, backend.pipeline.engine()).may_claim(key);
  };
}

// The reserve is for the writes that let work end and space be freed.
Result<> check_room(Backend& backend, const Transaction& transaction) {
  if (!transaction.dry_run) SLUICE_TRY(backend.replica.check_room());
  const auto creates = [&](const Operation& operation) {
    return std::holds_alternative<op::Create>(operation.action) ||
           ((std::holds_alternative<op::Apply>(operation.action) || undeletes(operation)) &&
            !backend.pipeline.engine().find(operation.key));
  };
  if (transaction.dry_run || std::ranges::none_of(transaction.operations, creates) ||
      backend.workers.store()->has_room()) {
    return {};
  }
  return fail(Code::Unavailable,
              "the server's disk is full, so nothing can be created; free some space on it");
}

// An answer is kept only once the state that it saw is durable.
void cache_answer(Backend& backend, const Caller& caller, std::uint64_t sequence,
                  const Result<Receipt>& answer) {
  if (caller.options.client == Uid{} || !caller.permissions) return;
  backend.pipeline.when_whole<Receipt>(answer, [&backend, origin = caller.origin(sequence)](
                                                   const Error* failure, Result<Receipt>& whole) {
    if (failure == nullptr) backend.retry_cache.keep(origin, std::move(whole));
  });
}

std::vector<api::Position> to_page(std::vector<QueuePosition> found) {
  std::vector<api::Position> page;
  std::size_t bytes = 0;
  for (QueuePosition& position : found) {
    if (bytes >= limits::page_bytes_max) break;
    bytes += size_in_bytes(*position.unit);
    page.push_back({std::move(position.unit), position.in_cluster_queue, position.in_local_queue});
  }
  return page;
}

}  // namespace

std::vector<Transaction> transactions_of(const api::WhatIf& request) {
  std::vector<Transaction> all = applications_of(request.files);
  all.insert(all.end(), request.transactions.begin(), request.transactions.end());
  return all;
}

Session::Session(Service& service, SessionOptions options)
    : Session(service.backend(), std::move(options)) {}

Session::Session(Backend& backend, SessionOptions options)
    : backend_(backend), caller_(std::make_shared<Caller>(Caller{std::move(options)})) {
  const std::shared_ptr<Caller> older = backend_.callers.add(caller_);
  if (!caller_->permissions) {
    backend_.observer.on_refused(caller_->options.credentials->peer, {},
                                 caller_->permissions.error());
  }
  if (!older) return;
  backend_.turn_away(*older, superseded_error());
  backend_.pipeline.after_durable([older](const Error*) {
    if (older->open && older->options.on_superseded) older->options.on_superseded();
  });
}

Session::~Session() {
  backend_.callers.remove(*caller_);
  caller_->put_off.clear();
  backend_.turn_away(*caller_, superseded_error());
}

const Result<Permissions>& Session::permissions() const { return caller_->permissions; }

void Session::submit(const Transaction& transaction, std::uint64_t sequence, Reply<Receipt> reply,
                     Shown shown) {
  if (std::ranges::any_of(transaction.operations, undeletes)) {
    return apply_undeletions(transaction, sequence, reply, shown);
  }
  apply(transaction, sequence, std::move(reply), shown);
}

void Session::apply(const Transaction& transaction, std::uint64_t sequence, Reply<Receipt> reply,
                    Shown shown) {
  thread_local std::vector<Wanted> wanted;  // Kept for its capacity.
  wanted.clear();
  add_wanted(transaction, wanted);
  if (!has_at_hand(wanted)) {
    return when_at_hand(
        wanted, [=, this] { apply(transaction, sequence, reply, shown); },
        size_of_request(transaction));
  }
  // Each operation is judged as the engine comes to it, since it may depend on those before.
  const auto leader_only = [&](const Permissions&) { return check_leading(backend_); };
  if_allowed(backend_, caller_, reply, leader_only, [&](Return<Receipt> to) {
    const Permissions& permissions = *caller_->permissions;
    const Revision before = backend_.pipeline.engine().head();
    Result<Receipt> receipt = check_room(backend_, transaction).and_then([&] {
      const PermittedAuthor permitted(permissions, backend_.pipeline.engine());
      const MemoryGuard::GuardedAuthor guarded(backend_.memory, permitted);
      // A full server must still be able to start with its own files.
      const bool is_exempt = transaction.dry_run || !caller_->options.credentials;
      const Author& author = is_exempt ? static_cast<const Author&>(permitted) : guarded;
      return backend_.pipeline.apply(transaction, caller_->origin(sequence), author);
    });
    if (receipt) {
      receipt->shown = shown;
      std::erase_if(receipt->changes,
                    [&](const Change& made) { return !permissions.sees(made.key()); });
    } else {
      receipt = refuse(backend_, *caller_, receipt.error());
    }
    if (!transaction.dry_run && backend_.pipeline.engine().head() == before) {
      cache_answer(backend_, *caller_, sequence, receipt);
    }
    backend_.pipeline.answer(std::move(to), std::move(receipt));
  });
}

const Result<Receipt>* Session::cached_answer(std::uint64_t sequence) const {
  return caller_->permissions ? backend_.retry_cache.find(caller_->origin(sequence)) : nullptr;
}

void Session::note_refusal(std::uint64_t sequence, const Error& why) {
  cache_answer(backend_, *caller_, sequence, tl::unexpected(why));
}

void Session::applied_since(Revision since, Reply<std::vector<storage::ClientTransaction>> reply) {
  const auto sole_identity = [&](const Permissions&) -> Result<> {
    if (!backend_.callers.has_double(*caller_)) return check_leading(backend_);
    return fail(Code::Expired, "the client is also connected under another identity");
  };
  if_allowed(backend_, caller_, reply, sole_identity,
             [&](auto to) { backend_.reads.applied_since(since, std::move(to)); });
}

bool Session::has_at_hand(std::span<const Wanted> wanted) const {
  if (!caller_->put_off.empty() && !caller_->resumed) return false;
  const auto has = [this](const Wanted& each) { return backend_.residency.has(each); };
  // What will be refused needs nothing.
  return !backend_.pipeline.has_engine() || !check_serving(backend_, *caller_) ||
         std::ranges::all_of(wanted, has);
}

bool Session::has_at_hand(const Key& key) const {
  const Wanted wanted{key};
  return has_at_hand(std::span(&wanted, 1));
}

std::shared_ptr<PutOff> Session::put_off(std::function<void()> then, std::size_t bytes) {
  auto request = std::make_shared<PutOff>(PutOff{std::move(then), bytes + put_off_bytes_min});
  // One that needs more than it first asked for keeps its place.
  caller_->put_off.insert(caller_->resumed ? caller_->put_off.begin() : caller_->put_off.end(),
                          request);
  caller_->put_off_bytes += request->bytes;
  return request;
}

void Session::when_at_hand(std::vector<Wanted> wanted, std::function<void()> then,
                           std::size_t bytes) {
  const std::shared_ptr<PutOff> request = put_off(std::move(then), bytes);
  if (!check_serving(backend_, *caller_)) wanted.clear();
  request->pin = backend_.residency.fetch(
      std::move(wanted), [caller = caller_, weak = std::weak_ptr(request)](Result<> fetched) {
        if (const std::shared_ptr<PutOff> alive = weak.lock()) alive->fetched = std::move(fetched);
        caller->resume_put_off();
      });
}

bool Session::is_backed_up() const { return caller_->put_off_bytes >= put_off_bytes_max; }

std::unique_ptr<Session> Session::for_key(Uid key) const {
  const SessionOptions& own = caller_->options;
  return std::unique_ptr<Session>(new Session(backend_, {own.credentials, own.principal, key}));
}

void Session::find_keyed_write(std::optional<Revision> since, Reply<KeyedWrites::Found> reply) {
  const auto leader_only = [&](const Permissions&) { return check_leading(backend_); };
  if_allowed(backend_, caller_, reply, leader_only,
             [&](auto to) { backend_.keyed_writes.find(since, std::move(to)); });
}

std::size_t Session::count_claimable(const Key& key, std::size_t most) const {
  if (!check_serving(backend_, *caller_) || !caller_->permissions->sees(key)) return 0;
  const Engine& engine = backend_.pipeline.engine();
  return engine.count_claimable(key, PermittedAuthor(*caller_->permissions, engine), most);
}

Result<ObjectPtr> Session::peek(const Wanted& wanted) const {
  SLUICE_TRY(check_serving(backend_, *caller_));
  const Result<> allowed = caller_->permissions->may_read(wanted.key);
  if (!allowed) return refuse(backend_, *caller_, allowed.error());
  if (backend_.residency.has(wanted)) return backend_.pipeline.engine().find(wanted.key);
  return fail(Code::Unavailable, to_string(wanted.key) + " is being read from the disk; try again");
}

void Session::settle(Reply<> reply) {
  if (!is_next()) return when_at_hand({}, [=, this] { settle(reply); });
  if_allowed(backend_, caller_, reply, anybody,
             [&](auto to) { backend_.pipeline.answer(std::move(to), {}); });
}

void Session::catch_up(Reply<> reply) {
  if_allowed(backend_, caller_, reply, anybody,
             [&](auto to) { backend_.replica.catch_up(std::move(to)); });
}

void Session::call(const api::Get& request, Reply<ObjectPtr> reply, Counters counters) {
  if (!has_at_hand(request.key)) {
    return when_at_hand({{request.key}}, [=, this] { call(request, reply, counters); });
  }
  if_allowed(backend_, caller_, reply, readers_of(request.key),
             [&](auto to) { backend_.reads.get(request, counters, std::move(to)); });
}

void Session::call(api::ListPage request, Reply<api::Page> reply, Counters counters) {
  if (!is_next()) return when_at_hand({}, [=, this] { call(request, reply, counters); });
  if_allowed(backend_, caller_, reply, readers_of(request.filter),
             [&](auto to) { backend_.reads.list(std::move(request), counters, std::move(to)); });
}

void Session::positions(const Key& queue, std::size_t offset, std::size_t limit,
                        Reply<std::vector<QueuePosition>> reply) {
  if_allowed(backend_, caller_, reply, readers_of_positions(queue), [&](auto to) {
    backend_.pipeline.answer(std::move(to),
                             backend_.pipeline.engine().positions(queue, offset, limit));
  });
}

void Session::call(const api::Positions& request, Reply<std::vector<api::Position>> reply) {
  if (!is_next()) return when_at_hand({}, [=, this] { call(request, reply); });
  if_allowed(backend_, caller_, reply, readers_of_positions(request.queue), [&](auto to) {
    auto found = backend_.pipeline.engine().positions(request.queue, request.offset,
                                                      page_limit(request.limit));
    backend_.pipeline.answer(std::move(to), std::move(found).map(to_page));
  });
}

void Session::call(api::History request, Reply<api::HistoryPage> reply) {
  if (!is_next()) return when_at_hand({}, [=, this] { call(request, reply); });
  if_allowed(backend_, caller_, reply, readers_of(request.key),
             [&](auto to) { backend_.reads.history(std::move(request), std::move(to)); });
}

void Session::call(api::Deletions request, Reply<api::DeletionPage> reply) {
  if (!is_next()) return when_at_hand({}, [=, this] { call(request, reply); });
  if_allowed(backend_, caller_, reply, readers_of(request.filter),
             [&](auto to) { backend_.reads.deletions(std::move(request), std::move(to)); });
}

void Session::call(api::Usage request, Reply<UsageReport> reply) {
  if (!is_next()) return when_at_hand({}, [=, this] { call(request, reply); });
  UsageQuery& query = request.query;
  if_allowed(backend_, caller_, reply, readers_of_each(query.namespaces), [&](auto to) {
    backend_.reads.usage(std::move(query), backend_.alarms.now().wall, std::move(to));
  });
}

void Session::call(const api::Explain& request, Reply<Explanation> reply) {
  if (!has_at_hand(request.unit)) {
    return when_at_hand({{request.unit}}, [=, this] { call(request, reply); });
  }
  if_allowed(backend_, caller_, reply, readers_of(request.unit), [&](auto to) {
    backend_.forecasts.ask<Explanation>(
        [unit = request.unit, pin = backend_.residency.pin({{request.unit}})](
            Engine& engine, const Inquiry& how) { return engine.explain(unit, how); },
        request.thorough ? thorough_effort : quick_effort, std::move(to));
  });
}

void Session::call(const api::Estimate& request, Reply<Estimates> reply) {
  if (!is_next()) return when_at_hand({}, [=, this] { call(request, reply); });
  const Key& queue = request.queue;
  if_allowed(backend_, caller_, reply, readers_of(queue), [&](auto to) {
    backend_.forecasts.ask<Estimates>(
        [queue](Engine& engine, const Inquiry& how) { return engine.estimate(queue, how); },
        thorough_effort, std::move(to));
  });
}

void Session::call(const api::WhatIf& request, Reply<Consequences> reply) {
  const std::vector<Transaction> files = transactions_of(request);
  std::vector<Wanted> wanted;
  for (const Transaction& file : files) add_wanted(file, wanted);
  if (!has_at_hand(wanted)) return when_at_hand(wanted, [=, this] { call(request, reply); });
  // It writes nothing, but its refusals tell of the objects that it names.
  const auto readers_of_all = [&](const Permissions& permissions) -> Result<> {
    for (const Transaction& file : files) {
      for (const Operation& operation : file.operations)
        SLUICE_TRY(permissions.may_read(operation.key));
    }
    return {};
  };
  if_allowed(backend_, caller_, reply, readers_of_all, [&](auto to) {
    backend_.forecasts.ask<Consequences>(
        [files, pin = backend_.residency.pin(wanted)](Engine& engine, const Inquiry& how) {
          return engine.what_if(files, how);
        },
        thorough_effort, std::move(to));
  });
}

void Session::dashboard(const Text& cluster_queue, Reply<Dashboard> reply) {
  if_allowed(backend_, caller_, reply, anybody, [&](auto to) {
    const OverviewQuery query{cluster_queue, List<Text>(caller_->permissions->namespaces)};
    const Now now = backend_.alarms.now();
    Dashboard shown{now.wall, backend_.pipeline.engine().overview(query)};
    shown.samples = backend_.trend.samples(query, shown.overview.units.waiting, now);
    backend_.pipeline.answer(std::move(to), std::move(shown));
  });
}

void Session::search(UnitSearch search, Reply<FoundUnits> reply) {
  if_allowed(backend_, caller_, reply, readers_of_each(search.namespaces),
             [&](auto to) { backend_.searches.start(std::move(search), std::move(to)); });
}

void Session::call(api::Backup request, Reply<api::BackupReceipt> reply) {
  if (!is_next()) return when_at_hand({}, [=, this] { call(request, reply); });
  if_allowed(backend_, caller_, reply, std::mem_fn(&Permissions::may_back_up), [&](auto to) {
    backend_.backups.back_up(std::move(request.directory), std::move(to));
  });
}

Result<std::unique_ptr<Watch>> Session::watch(api::Watch request, WatchSink& sink) {
  SLUICE_TRY(check_serving(backend_, *caller_));
  if (backend_.supervisor.state().is_cut_off())
    return tl::unexpected(backend_.supervisor.unavailable());
  const Result<> allowed = caller_->permissions->may_read(request.filter);
  if (!allowed) return refuse(backend_, *caller_, allowed.error());
  return backend_.watches.watch(std::move(request), sink);
}

Ticket Session::wait(api::Wait request, Reply<ObjectPtr> reply) {
  const Ticket ticket{++caller_->tickets};
  wait(std::move(request), ticket, std::move(reply));
  return ticket;
}

void Session::wait(api::Wait request, Ticket ticket, Reply<ObjectPtr> reply) {
  if (!has_at_hand(request.key)) {
    return when_at_hand({{request.key}}, [=, this] { wait(request, ticket, reply); });
  }
  if_allowed(backend_, caller_, reply, readers_of(request.key),
             [&](auto to) { backend_.waiters.wait(std::move(request), std::move(to), ticket); });
}

Ticket Session::claim(api::ClaimNext request, std::uint64_t sequence, Reply<Receipt> reply) {
  const Ticket ticket{++caller_->tickets};
  claim(std::move(request), sequence, ticket, std::move(reply));
  return ticket;
}

void Session::claim(api::ClaimNext request, std::uint64_t sequence, Ticket ticket,
                    Reply<Receipt> reply) {
  if (!has_at_hand(request.key)) {
    return when_at_hand({{request.key}}, [=, this] { claim(request, sequence, ticket, reply); });
  }
  if_allowed(backend_, caller_, reply, claimants_of(backend_, request.key), [&](auto to) {
    if (const Result<> room = backend_.replica.check_room(); !room) {
      return backend_.pipeline.answer(std::move(to), tl::unexpected(room.error()));
    }
    backend_.claims.claim({std::move(request), sequence}, std::move(to), ticket);
  });
}

void Session::cancel(Ticket ticket) {
  if (!is_next()) return when_at_hand({}, [this, ticket] { cancel(ticket); });
  backend_.waiters.wait_queue().time_out(*caller_, ticket);
  backend_.claims.wait_queue().time_out(*caller_, ticket);
}

void Session::call(const api::Renew& request, Reply<Phase> reply) {
  if (!has_at_hand(request.unit)) {
    return when_at_hand({{request.unit}}, [=, this] { call(request, reply); });
  }
  if_allowed(backend_, caller_, reply, claimants_of(backend_, request.unit), [&](auto to) {
    const Result<ObjectPtr> unit =
        request.attach && !backend_.supervisor.state().in_group
            ? backend_.attachments.attach(request.unit, request.epoch, *caller_)
            : backend_.attachments.renew(request.unit, request.epoch);
    backend_.pipeline.answer(std::move(to),
                             unit.map([](const ObjectPtr& renewed) { return phase_of(*renewed); }));
  });
}

}  // namespace sluice::service
