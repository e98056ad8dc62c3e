#include "net/replication/etcd/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "net/http/client.h"
#include "net/replication/etcd/login.h"

namespace sluice::replication {
namespace {

// A request that etcd's dying leader has taken is never answered, so waiting longer gains nothing.
constexpr Duration call_timeout = std::chrono::seconds(2);
// Short enough to try a second member within one lease.
constexpr Duration lease_timeout = std::chrono::seconds(1);

// etcd's own clients tell its refusals apart by their texts too.
constexpr std::string_view no_user = "user name is empty";
constexpr std::string_view no_permission = "permission denied";
constexpr std::string_view wrong_password = "authentication failed";
constexpr std::string_view authentication_is_off = "authentication is not enabled";
// The token has expired, or users or roles have changed since it was made. A node has none while
// authentication is off, so it gets the last two once that is turned on.
constexpr std::array<std::string_view, 5> refusals_of_tokens{
    "invalid auth token", "revision of auth store is old", "revision in header is old", no_user,
    no_permission};

bool says(std::string_view text, std::string_view words) {
  return text.find(words) != std::string_view::npos;
}

bool may_refuse_token(const Error& error, std::string_view token) {
  if (!token.empty() && says(error.message, no_permission)) return false;
  return std::ranges::any_of(refusals_of_tokens,
                             [&](std::string_view words) { return says(error.message, words); });
}

// What to do about the refusals that come from how etcd is set up.
std::string remedy_for(std::string_view cause, const Options& options) {
  if (says(cause, no_user)) {
    return "; its authentication is on, so give --etcd-user and --etcd-password-file, or an "
           "--etcd-cert that names a user";
  }
  if (says(cause, wrong_password)) return "; check --etcd-user and --etcd-password-file";
  if (!says(cause, no_permission)) return {};
  return fmt::format(
      "; this node's user needs the role root, or one that may read and write under {} and read "
      "under /registry/",
      options.prefix);
}

}  // namespace

Result<TxnResult> Etcd::run(const Txn& txn) {
  return read(rpc::read_txn_result, call(rpc::txn, txn.bytes(), call_timeout));
}

Result<bool> Etcd::run_in_parallel(std::span<const Txn> txns) {
  std::vector<std::string_view> requests(txns.size());
  std::ranges::transform(txns, requests.begin(), &Txn::bytes);
  const Result<Answers> answers = call_all(rpc::txn, requests, call_timeout);
  SLUICE_TRY(answers);
  for (const std::string& answer : *answers) {
    const Result<TxnResult> result = read(rpc::read_txn_result, answer);
    SLUICE_TRY(result);
    if (!result->succeeded) return false;
  }
  return true;
}

Result<Lease> Etcd::keep_alive(std::int64_t lease) {
  return read(rpc::read_lease, call(rpc::keep_alive, rpc::number_request(lease), lease_timeout));
}

Result<> Etcd::compact(std::int64_t revision) {
  const Result<std::string> answer =
      call(rpc::compact, rpc::number_request(revision), call_timeout);
  if (answer) return {};
  const Error& error = answer.error();
  return fail(says(error.message, no_permission) ? Code::Forbidden : error.code, error.message);
}

Result<std::string> Etcd::metrics() {
  http::Client client(stop_);
  client.set_timeout(call_timeout);
  Result<http::Message> response = client.connection().open(address(), tls()).and_then([&] {
    return client.call(http::format_request("GET", "/metrics", {}, {}, to_string(address())));
  });
  if (!response) return leave_member(Code::Unavailable, response.error().message);
  if (response->status != 200) {
    return leave_member(Code::Unavailable,
                        fmt::format("it answers with status {}", response->status));
  }
  return std::move(response->body);
}

Result<TxnResult> Etcd::run_on_any_member(const Txn& txn) {
  return read(rpc::read_txn_result, call_any(rpc::txn, txn.bytes()));
}

Result<Lease> Etcd::grant(Duration time_to_live) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(time_to_live).count();
  return read(rpc::read_lease, call_any(rpc::grant, rpc::number_request(seconds)));
}

Result<> Etcd::revoke(std::int64_t lease) {
  SLUICE_TRY(call_any(rpc::revoke, rpc::number_request(lease)));
  return {};
}

Result<> Etcd::watch(GrpcChannel& channel, std::string_view from, std::string_view to,
                     const std::function<void(const WatchUpdate&)>& on_update) const {
  SLUICE_TRY(channel.open(address(), tls()));
  channel.start({.method = rpc::watch,
                 .request = rpc::watch_request(from, to),
                 .token = token_,
                 .is_stream = true,
                 .on_message =
                     [on_update](std::string_view message) {
                       on_update(rpc::read_watch_update(message).value_or(WatchUpdate{true}));
                     },
                 .on_end = [on_update](const Result<>&) { on_update({.is_canceled = true}); }});
  return {};
}

const client::Credentials* Etcd::tls() const {
  return options_.etcd[member_].tls ? &options_.etcd_tls : nullptr;
}

// A request that is sent on a connection which the member has closed would be in doubt.
Result<> Etcd::connect() {
  return channel_.is_usable() ? Result<>() : channel_.open(address(), tls());
}

Result<> Etcd::log_in() {
  if (!options_.etcd_login) return {};
  token_.clear();
  return options_.etcd_login
      ->token([this](std::string_view request) { return authenticate(request); })
      .map([this](std::string token) { token_ = std::move(token); });
}

// The token is empty while authentication is off, so nodes can get their password before it is on.
Result<std::string> Etcd::authenticate(std::string_view request) {
  const Result<Answers> answers = exchange(rpc::authenticate, {&request, 1}, call_timeout);
  if (answers) return rpc::read_token(answers->front());
  const std::string& cause = answers.error().message;
  if (says(cause, authentication_is_off)) return std::string();
  return fail(says(cause, wrong_password) ? Code::Unauthenticated : Code::Unavailable, cause);
}

// An error has the bare cause. The channel is then closed, unless the member has refused a call.
Result<Etcd::Answers> Etcd::exchange(std::string_view method,
                                     std::span<const std::string_view> requests, Duration timeout) {
  SLUICE_TRY(connect());
  Answers answers(requests.size());
  Result<> status;
  for (std::size_t index = 0; index < requests.size(); ++index) {
    channel_.start(
        {.method = method,
         .request = requests[index],
         .token = token_,
         .on_message = [&, index](std::string_view message) { answers[index] = message; },
         .on_end = [&](const Result<>& own) { status = status ? own : status; }});
  }
  while (channel_.open_calls() > 0) SLUICE_TRY(channel_.exchange(timeout));
  silences_ = 0;
  SLUICE_TRY(status);
  return answers;
}

Result<Etcd::Answers> Etcd::call_all(std::string_view method,
                                     std::span<const std::string_view> requests, Duration timeout) {
  Code code = Code::Unavailable;
  for (bool is_first_try = true;; is_first_try = false) {
    if (const Result<> known = log_in(); !known) return leave_member(code, known.error().message);
    const std::uint64_t sent_before = channel_.bytes_sent();
    Result<Answers> answers = exchange(method, requests, timeout);
    if (answers) return answers;
    if (channel_.bytes_sent() != sent_before) code = Code::OutcomeUnknown;

    const Error& error = answers.error();
    const bool is_refused = options_.etcd_login && may_refuse_token(error, token_);
    // An etcd that was restored waits for the entry of its log that an earlier token names.
    const bool is_ignored =
        options_.etcd_login && error.code == Code::Timeout && ++silences_ >= options_.etcd.size();
    if (is_refused || is_ignored) options_.etcd_login->discard(token_);
    if (!is_refused || !is_first_try) return leave_member(code, error.message);
  }
}

Result<std::string> Etcd::call(std::string_view method, std::string_view request,
                               Duration timeout) {
  return call_all(method, {&request, 1}, timeout).map([](Answers answers) {
    return std::move(answers.front());
  });
}

Result<std::string> Etcd::call_any(std::string_view method, std::string_view request) {
  Result<std::string> answer = call(method, request, call_timeout);
  for (std::size_t tried = 1; !answer && tried < options_.etcd.size(); ++tried) {
    answer = call(method, request, call_timeout);
  }
  return answer;
}

template <class Response>
Result<Response> Etcd::read(Result<Response> (*reader)(std::string_view),
                            const Result<std::string>& answer) {
  SLUICE_TRY(answer);
  Result<Response> response = reader(*answer);
  if (!response) return leave_member(Code::OutcomeUnknown, response.error().message);
  return response;
}

tl::unexpected<Error> Etcd::leave_member(Code code, std::string_view cause) {
  channel_.close();
  const EtcdMember& member = options_.etcd[member_];
  member_ = (member_ + 1) % options_.etcd.size();
  return fail(code, fmt::format("cannot use etcd at {}: {}{}", to_string(member), cause,
                                remedy_for(cause, options_)));
}

}  // namespace sluice::replication
