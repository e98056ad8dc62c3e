#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/engine.h"
#include "net/protocol/api.h"
#include "net/service/access/identities.h"
#include "net/service/memory/wanted.h"
#include "net/service/reply.h"
#include "net/service/watch/watch.h"
#include "storage/snapshot.h"

namespace sluice {
struct FoundUnits;
}

namespace sluice::service {

class Service;
struct Backend;
struct Caller;
struct Dashboard;
struct PutOff;

// How a read of the newest state shows the counters of queues and cohorts.
enum class Counters : std::uint8_t { Stored, Live };

// The request's files and then its transactions.
std::vector<Transaction> transactions_of(const api::WhatIf& request);

struct SessionOptions {
  // A server gives its connection's credentials. A session without is the process's own: it may do
  // everything, and its transactions are recorded under `principal`.
  std::optional<Credentials> credentials;
  Text principal;
  // Set by a client that wants safe retries. Its older session under that identity is closed.
  Uid client;
  // A newer session of the client has opened, so this one refuses work: close its connection.
  std::function<void()> on_superseded;
  // The identity is gone or has other rights, so this session refuses work: close its connection,
  // and with that its watches.
  std::function<void()> on_revoked;
  // Service::congested() or Session::is_backed_up() may have stopped holding: read again.
  std::function<void()> on_relief;
};

// Set in the sequence of a write that has an idempotency key, and in no other.
inline constexpr std::uint64_t keyed_sequence = std::uint64_t{1} << 63U;

// Names a wait or a blocking claim within its session.
enum class Ticket : std::uint64_t {};

// One connection's use of the service, on the loop thread.
//
// Each reply is called once, on the loop, never within the call that asked, and only when all that
// it shows is durable; that goes for refusals too. Replies to submit() keep their order. While the
// service is not ready, the answer is Unavailable. What the session's permissions do not allow is
// Forbidden, and for an unknown identity everything is Unauthenticated.
//
// Destroying the session, which any reply may do, drops its replies and cancels its waits and
// blocking claims. Its transactions still commit, unless they were waiting for a read. It must not
// outlive the service.
class Session {
 public:
  Session(Service& service, SessionOptions options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const Result<Permissions>& permissions() const;

  // A request that names a unit on disk waits until that is read, and the session's later ones wait
  // behind it. Only a caller of peek() needs these two: if the first is false, the second calls
  // `then` when it is that request's turn and it holds.
  bool has_at_hand(std::span<const Wanted> wanted) const;
  void when_at_hand(std::vector<Wanted> wanted, std::function<void()> then, std::size_t bytes = 0);
  bool is_backed_up() const;  // So many wait that an API should stop reading requests.

  // Applies the transaction, within the call if its units are at hand and it undeletes nothing.
  // `sequence` is recorded beside the client's id. OutcomeUnknown if the write fails.
  void submit(const Transaction& transaction, std::uint64_t sequence, Reply<Receipt> reply,
              Shown shown = Shown::Objects);

  // The client's transactions after `since` that changed something, oldest first, counting all
  // that its earlier sessions submitted. Any other had no effect and may be sent again. Expired if
  // `since` is not a kept revision, or if the client has also used another identity.
  void applied_since(Revision since, Reply<std::vector<storage::ClientTransaction>> reply);

  // The answer to one of the client's transactions that changed nothing, or null if it is no longer
  // known: only the newest are kept, and none across a restart. Valid until the loop goes on.
  const Result<Receipt>* cached_answer(std::uint64_t sequence) const;
  // Adds to those a refusal that the server has made by itself, whatever the state.
  void note_refusal(std::uint64_t sequence, const Error& why);

  // A session of the same identity for one write with an idempotency key, which is its client. It
  // supersedes the session of any earlier try.
  std::unique_ptr<Session> for_key(Uid key) const;
  // What an earlier try has done, if anything. Only the newest keys are looked at, and all after
  // `since`. It may answer within the call; if it finds nothing, write from within the reply.
  void find_keyed_write(std::optional<Revision> since,
                        Reply<std::optional<storage::ClientTransaction>> reply);

  // How many op::Claim on that key would take a unit, for a server that submits them in this turn.
  std::size_t count_claimable(const Key& key, std::size_t most) const;

  // The newest version, or null, for a server that patches it and submits the result in the same
  // turn. It may not be durable: show it, or anything that follows from it, only after settle().
  // Unavailable unless it is at hand.
  Result<ObjectPtr> peek(const Wanted& wanted) const;
  // Answers when everything applied so far is durable; Unavailable if that fails.
  void settle(Reply<> reply);

  // Answers when a read that follows will be as fresh as the leader's is now. For a follower.
  void catch_up(Reply<> reply);

  // The requests of api.h that need nothing else. The native server finds them by their type.

  // These answer Expired for a revision or time that is not kept, and for a future revision.
  void call(const api::Get& request, Reply<ObjectPtr> reply, Counters counters = Counters::Live);
  void call(api::ListPage request, Reply<api::Page> reply, Counters counters = Counters::Live);

  void call(const api::Positions& request, Reply<std::vector<api::Position>> reply);
  void call(api::History request, Reply<api::HistoryPage> reply);
  void call(api::Deletions request, Reply<api::DeletionPage> reply);
  void call(api::Usage request, Reply<UsageReport> reply);
  void call(api::Backup request, Reply<api::BackupReceipt> reply);  // The service does not pause.

  // These name no unit that the session may not see. Unavailable if too many are waiting.
  void call(const api::Explain& request, Reply<Explanation> reply);
  void call(const api::Estimate& request, Reply<Estimates> reply);
  void call(const api::WhatIf& request, Reply<Consequences> reply);

  // Attach only for a holder whose death is certain to end the session. A group only renews: its
  // next leader would know nothing of this session.
  void call(const api::Renew& request, Reply<Phase> reply);

  // As api::Positions, but not cut to a page. The units may lack their large fields.
  void positions(const Key& queue, std::size_t offset, std::size_t limit,
                 Reply<std::vector<QueuePosition>> reply);
  // Of that cluster queue, or of all if the name is empty.
  void dashboard(const Text& cluster_queue, Reply<Dashboard> reply);
  // Among the session's namespaces, if it names none. Unavailable if too many are under way.
  void search(UnitSearch search, Reply<FoundUnits> reply);

  // The sink is not called within this call, and must outlive the watch, which must not outlive
  // the service. Unavailable if the service is not ready or has too many watches.
  Result<std::unique_ptr<Watch>> watch(api::Watch request, WatchSink& sink);

  Ticket wait(api::Wait request, Reply<ObjectPtr> reply);

  // Submits op::Claim as soon as it would find a unit. Those who wait for one key are served in
  // the order in which they came. Timeout if none turns up.
  Ticket claim(api::ClaimNext request, std::uint64_t sequence, Reply<Receipt> reply);

  // A wait or claim that is still waiting answers Timeout now. Any other answers as it would have.
  void cancel(Ticket ticket);

 private:
  Session(Backend& backend, SessionOptions options);

  bool has_at_hand(const Key& key) const;
  bool is_next() const { return has_at_hand(std::span<const Wanted>()); }
  // Puts the session's later requests behind this one, until it is marked as fetched.
  std::shared_ptr<PutOff> put_off(std::function<void()> then, std::size_t bytes);
  void apply(const Transaction& transaction, std::uint64_t sequence, Reply<Receipt> reply,
             Shown shown);
  void apply_undeletions(const Transaction& transaction, std::uint64_t sequence,
                         const Reply<Receipt>& reply, Shown shown);
  void wait(api::Wait request, Ticket ticket, Reply<ObjectPtr> reply);
  void claim(api::ClaimNext request, std::uint64_t sequence, Ticket ticket, Reply<Receipt> reply);

  Backend& backend_;
  std::shared_ptr<Caller> caller_;
};

}  // namespace sluice::service
