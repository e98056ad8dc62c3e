#include "net/client/client.h"

#include <thread>

#include "net/client/core.h"
#include "storage/codec/record.h"

namespace sluice::client {
namespace {

Result<std::unique_ptr<Core>> make_core(const Options& options) {
  auto addresses = choose_servers(options.server);
  SLUICE_TRY(addresses);
  return std::make_unique<Core>(options, *std::move(addresses));
}

template <class Reply>
Result<Reply> reply_from(protocol::Response& response) {
  if (auto* reply = std::get_if<Reply>(&response)) return std::move(*reply);
  if (auto* failure = std::get_if<protocol::Failure>(&response)) {
    return tl::unexpected(std::move(failure->error));
  }
  return fail(Code::Malformed, "the server's response does not suit the request");
}

}  // namespace

Result<ObjectPtr> Event::object(const ObjectPtr& known) const {
  auto decoded = codec::decode_record(record);
  SLUICE_TRY(decoded);
  if (!decoded->has_definition && !known) {
    decoded->object.definition = make_object(key).definition;
    Metadata& metadata = decoded->object.definition.edit().metadata;
    metadata.uid = decoded->uid;
    metadata.created_at = decoded->created_at;
    return std::make_shared<const Object>(std::move(decoded->object));
  }
  auto change = codec::to_change(*std::move(decoded), known.get());
  SLUICE_TRY(change);
  return std::move(change->object);
}

Result<Client> Client::connect(const Options& options) {
  const Instant deadline = after(steady_now(), options.timeout);
  auto core = make_core(options);
  SLUICE_TRY(core);
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    const auto status = (*core)->greet();
    SLUICE_TRY(status);
    if (status->state == api::ServerState::Ready) return Client(*std::move(core));
    if (!is_about_to_serve(*status) || steady_now() >= deadline) {
      return tl::unexpected((*core)->link_error());
    }
  }
}

Result<api::ServerStatus> Client::probe(const Options& options) {
  const auto core = make_core(options);
  SLUICE_TRY(core);
  return (*core)->greet();
}

Client::Client(std::unique_ptr<Core> core) : core_(std::move(core)) {}
Client::Client(Client&& other) noexcept = default;
Client& Client::operator=(Client&& other) noexcept = default;
Client::~Client() = default;

Result<api::Receipt> Client::transact(Transaction transaction) {
  return call(api::Transact{std::move(transaction)});
}

Result<api::OperationReceipt> Client::perform(Operation operation) {
  Transaction transaction;
  transaction.operations.push_back(std::move(operation));
  auto receipt = transact(std::move(transaction));
  SLUICE_TRY(receipt);
  if (receipt->results.empty()) return fail(Code::Malformed, "the server's receipt has no result");
  return std::move(receipt->results.front());
}

Result<ObjectPtr> Client::get(Key key, api::AsOf as_of) {
  return call(api::Get{std::move(key), as_of});
}

Result<api::Page> Client::list(Filter filter, api::AsOf as_of) {
  api::ListPage request{std::move(filter), as_of};
  api::Page all;
  do {
    const auto page = call(request);
    SLUICE_TRY(page);
    all.revision = page->revision;
    all.objects.insert(all.objects.end(), page->objects.begin(), page->objects.end());
    request.as_of = page->revision;
    request.from = page->next;
  } while (request.from);
  return all;
}

Result<Explanation> Client::explain(Key unit) { return call(api::Explain{std::move(unit)}); }

Result<Estimates> Client::estimate(Key queue) { return call(api::Estimate{std::move(queue)}); }

Result<Consequences> Client::what_if(Manifest objects) {
  return call(api::WhatIf{{std::move(objects)}});
}

template <class Request>
CallId Client::send(Request request, Callback<Request> on_reply, std::optional<Duration> timeout) {
  auto done = [on_reply = std::move(on_reply)](protocol::Response& response) {
    if (on_reply) on_reply(reply_from<typename Request::Reply>(response));
  };
  return core_->start(std::move(request), std::move(done), timeout);
}

#define SLUICE_INSTANTIATE(Call) \
  template CallId Client::send(Call, Callback<Call>, std::optional<Duration>);
SLUICE_FOR_EACH_CALL(SLUICE_INSTANTIATE)
#undef SLUICE_INSTANTIATE

CallId Client::watch(api::Watch request, WatchHandlers handlers) {
  auto done = [on_end = std::move(handlers.on_end)](protocol::Response& response) {
    if (on_end) on_end(std::get<protocol::Failure>(response).error);
  };
  return core_->start(std::move(request), std::move(done), {},
                      std::make_shared<const WatchHandlers>(std::move(handlers)));
}

void Client::cancel(CallId id) { core_->cancel(id); }
void Client::poll(std::optional<Duration> timeout, int descriptor) {
  core_->poll(timeout, descriptor);
}
void Client::wake() const { core_->wake(); }
Link Client::link() const { return core_->link(); }
bool Client::is_local() const { return core_->is_local(); }
std::optional<Instant> Client::absent_at() const { return core_->absent_at(); }
const Options& Client::options() const { return core_->options(); }
const std::string& Client::server() const { return core_->server(); }

}  // namespace sluice::client
