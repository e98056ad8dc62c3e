#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "net/client/credentials.h"
#include "net/protocol/api.h"

namespace sluice::client {

struct Options {
  // "unix:PATH" or "HOST:PORT", or the nodes of a group with commas between them. If empty:
  // $SLUICE_SERVER, or else the user's default socket.
  std::string server;
  // How long a call may take, reconnecting included, on top of any wait that it asks for.
  Duration timeout = std::chrono::seconds(30);
  // If false, losing the server ends every call and watch, and later ones fail.
  bool reconnect = true;
  Credentials credentials;
};

// One change, as a watch sees it. Valid only during the call that delivers it.
struct Event {
  api::Sight sight = api::Sight::Existing;
  Cause cause = Cause::Created;  // It means nothing in a snapshot.
  Revision revision{};
  Key key;
  std::string_view record;  // The rest, not yet decoded.

  // The object after the change. An event without metadata and spec takes them from `known`, the
  // version before; if that is null, they are empty.
  Result<ObjectPtr> object(const ObjectPtr& known = nullptr) const;
};

// Any of these may be empty.
struct WatchHandlers {
  // Once, after any snapshot and before any change: the changes after `revision` follow.
  std::function<void(Revision revision)> on_start;
  // All the matching changes of one transaction, or a part of the snapshot.
  std::function<void(std::span<const Event>)> on_events;
  // Every matching change up to `revision` has been delivered.
  std::function<void(Revision revision)> on_bookmark;
  // The last call. Expired if the watch cannot go on without a gap: start from a new snapshot.
  std::function<void(const Error&)> on_end;
};

enum class Link : std::uint8_t { Connected, Lost };

class Core;

enum class CallId : std::uint64_t {};

template <class Request>
using Callback = std::function<void(Result<typename Request::Reply>)>;

// One connection to a server. It has no thread of its own and serves one thread at a time: all its
// work and all callbacks happen inside poll() and the blocking calls. A callback may use send(),
// watch() and cancel(), but must not throw, or block on, move or destroy its client.
//
// When the connection breaks or the server fails a write, the client reconnects, resumes its
// watches without a gap or a repeat, learns which transactions were applied, and sends only the
// rest again. A transaction that fails with OutcomeUnknown may or may not have happened; after any
// other error it has not. If either side refuses the other's credentials, every open call and watch
// ends with Unauthenticated. Given several addresses it goes on at the next one, also when a server
// falls silent.
class Client {
 public:
  // Waits for a server that is starting or electing. If none listens, or none is ready for another
  // reason, it fails at once with Unavailable and one line that says what to do.
  static Result<Client> connect(const Options& options = {});
  // The status of the first server that is ready, or else of one that answers.
  static Result<api::ServerStatus> probe(const Options& options = {});

  Client(Client&& other) noexcept;
  Client& operator=(Client&& other) noexcept;
  ~Client();  // Calls no callback, and drops what is unsent.

  // Sends any request of api.h and waits for its reply. `timeout` replaces the one of the options.
  template <class Request>
  Result<typename Request::Reply> call(Request request, std::optional<Duration> timeout = {}) {
    std::optional<Result<typename Request::Reply>> reply;
    send(
        std::move(request), [&reply](auto result) { reply.emplace(std::move(result)); }, timeout);
    while (!reply) poll();
    return *std::move(reply);
  }

  // Shorthands for call().
  Result<api::Receipt> transact(Transaction transaction);
  Result<api::OperationReceipt> perform(Operation operation);
  Result<ObjectPtr> get(Key key, api::AsOf as_of = {});
  Result<api::Page> list(Filter filter, api::AsOf as_of = {});  // All pages, of one revision.
  Result<Explanation> explain(Key unit);
  Result<Estimates> estimate(Key queue);
  Result<Consequences> what_if(Manifest objects);

  // Queues any request of api.h. All that is queued leaves together in the next poll(), and
  // `on_reply` is called once, from a poll(). The caller bounds how many calls are open.
  template <class Request>
  CallId send(Request request, Callback<Request> on_reply, std::optional<Duration> timeout = {});

  CallId watch(api::Watch request, WatchHandlers handlers);

  // A watch gets no further call. A Wait or ClaimNext answers Timeout, unless it has succeeded
  // already. Any other call answers as it would have.
  void cancel(CallId id);

  // Sends what is queued and runs callbacks. Returns when some have run, the link has changed,
  // `timeout` has passed, wake() was called, or `descriptor` (a signalfd, say) is readable.
  void poll(std::optional<Duration> timeout = {}, int descriptor = -1);

  // Ends the current or the next poll(). Safe from any thread and from a signal handler.
  void wake() const;

  Link link() const;
  // Whether it is connected over a Unix socket to a server that is not part of a group. Then
  // silence means that the server has stalled, and not that it is deciding things out of our
  // hearing.
  bool is_local() const;
  // The last moment at which no server was ready on the Unix socket, if there was one. Any later
  // one has given every claim a full lease from after it. Never for a node, whose group goes on.
  std::optional<Instant> absent_at() const;
  const Options& options() const;     // With `server` and `credentials` filled in.
  const std::string& server() const;  // The one that it uses, or has last tried.

 private:
  explicit Client(std::unique_ptr<Core> core);

  std::unique_ptr<Core> core_;
};

}  // namespace sluice::client
