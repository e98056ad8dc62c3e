#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/model/large_fields.h"
#include "engine/model/limits.h"
#include "engine/validation/validation.h"
#include "net/native/connection.h"
#include "storage/codec/json/pod_template.h"
#include "storage/codec/json/template_check.h"

namespace sluice::limits {

// A connection's further long reads wait their turn, and past connection_requests_max are refused.
inline constexpr std::size_t connection_long_reads_max = 4;

}  // namespace sluice::limits

namespace sluice::native {
namespace {

// What a request counts towards limits::connection_requests_max. A long read
// counts as many, since its reply is memory of its own. A wait counts nothing: it is bounded
// elsewhere, and must not keep its own cancellation from being read.
constexpr std::size_t load_of_wait = 0;
constexpr std::size_t load_of_request = 1;
constexpr std::size_t load_of_long_read = limits::connection_requests_max / 16;
static_assert(load_of_long_read * limits::connection_long_reads_max <
                  limits::connection_requests_max,
              "long reads alone never keep a renewal from being read");

template <class... Kinds>
bool is_any_of(const protocol::Request& request) {
  return (std::holds_alternative<Kinds>(request) || ...);
}

constexpr auto as_it_is = [](auto value) { return value; };

Box<Definition>* definition_in(Action& action) {
  if (auto* create = std::get_if<op::Create>(&action)) return &create->definition;
  if (auto* apply = std::get_if<op::Apply>(&action)) return &apply->definition;
  if (auto* update = std::get_if<op::Update>(&action)) return &update->definition;
  return nullptr;
}

// What a client says about a template is not trusted: admission reads what the server derives.
// Without a session, there is no stored one.
Result<> derive_templates(Box<Definition>& definition, std::uint32_t operation,
                          const service::Session* session) {
  Result<ObjectPtr> stored;
  const auto find_stored = [&](const Key& key) {
    if (session != nullptr) stored = session->peek({key, /*whole=*/true});
    return stored.value_or(ObjectPtr());
  };
  Result<> derived = codec::complete_templates(definition.edit());
  if (derived) derived = codec::check_templates(definition.edit(), {.find_stored = find_stored});
  // The template may be the stored one, which a later try would find.
  if (!derived && !stored && stored.error().code == Code::Unavailable) SLUICE_TRY(stored);
  if (!derived) {
    derived.error().subject = definition->key;
    derived.error().operation = operation;
  }
  return derived;
}

Result<> derive_templates(Transaction& transaction, const service::Session& session) {
  for (std::uint32_t i = 0; i < transaction.operations.size(); ++i) {
    Action& action = transaction.operations[i].action;
    Box<Definition>* definition = definition_in(action);
    if (definition == nullptr) continue;
    const bool creates = std::holds_alternative<op::Create>(action);
    SLUICE_TRY(derive_templates(*definition, i, creates ? nullptr : &session));
  }
  return {};
}

// The units whose stored templates derive_templates() looks at.
std::vector<service::Wanted> redefined_by(std::span<const Transaction> transactions) {
  std::vector<service::Wanted> wanted;
  for (const Transaction& transaction : transactions) {
    service::add_wanted(transaction, wanted, /*only_whole=*/true);
  }
  return wanted;
}

protocol::Response receipt_response(service::Receipt receipt, bool with_objects) {
  std::size_t bytes = 0;
  for (const Change& change : receipt.changes) bytes += size_in_bytes(*change.object);
  if (bytes <= service::receipt_bytes_max) return to_receipt(std::move(receipt), with_objects);
  return protocol::Failure{
      {Code::TooLarge, fmt::format("the dry run's changes have {} bytes, and {} can be shown",
                                   bytes, service::receipt_bytes_max)}};
}

}  // namespace

api::Receipt to_receipt(service::Receipt receipt, bool with_objects) {
  api::Receipt shown{.revision = receipt.revision, .changes = std::move(receipt.changes)};
  shown.results.reserve(receipt.results.size());
  std::size_t bytes = 0;
  for (const auto& [effect, object] : receipt.results) {
    api::OperationReceipt& result = shown.results.emplace_back();
    result.effect = effect;
    if (!object) continue;
    result.key = object->key();
    result.uid = object->metadata().uid;
    result.revision = object->revision;
    if (const auto* unit = std::get_if<UnitStatus>(&object->status)) result.epoch = unit->epoch;
    if (!with_objects) continue;
    bytes += size_in_bytes(*object);
    if (bytes <= service::receipt_bytes_max && !is_light(*object)) result.object = object;
  }
  return shown;
}

// Two words, which a std::function holds without allocating.
template <class T, std::size_t Load, class Convert>
service::Reply<T> Connection::reply(std::uint64_t id, Convert) {
  load_ += Load;
  if (Load == load_of_long_read) ++long_reads_;
  return [this, id](Result<T> result) {
    if (Load == load_of_wait) tickets_.erase(id);
    if (!result) {
      send_error(id, std::move(result).error());
    } else if (Load == load_of_long_read) {
      outbox_.send_at_once(id, Convert()(*std::move(result)));
    } else {
      outbox_.send(id, Convert()(*std::move(result)));
    }
    load_ -= Load;
    resume_reading();
    if (Load == load_of_long_read) {
      --long_reads_;
      serve_postponed();
    }
  };
}

void Connection::take(std::uint64_t id, protocol::Request& request, std::size_t bytes) {
  const bool open = tickets_.contains(id) || watches_.contains(id);
  if (open && !std::holds_alternative<protocol::Cancel>(request)) {
    return refuse({Code::Malformed, fmt::format("the id {} belongs to an open request", id)});
  }
  const protocol::Traits traits = protocol::traits_of(request);
  if (bytes > traits.bytes_max) {
    send_error(id, {Code::TooLarge, fmt::format("the request has {} bytes, and {} are allowed",
                                                bytes, traits.bytes_max)});
  } else if (!traits.is_long_read ||
             (postponed_.empty() && long_reads_ < limits::connection_long_reads_max)) {
    serve(id, request);
  } else if (postponed_.size() < limits::connection_requests_max) {
    postponed_bytes_ +=
        postponed_.emplace_back(Postponed{id, std::move(request), bytes + sizeof(Postponed)}).bytes;
  } else {
    send_error(id,
               {Code::Unavailable,
                fmt::format("{} reads of this connection are waiting already", postponed_.size())});
  }
}

void Connection::serve_postponed() {
  while (!postponed_.empty() && long_reads_ < limits::connection_long_reads_max &&
         !outbox_.full()) {
    Postponed next = std::move(postponed_.front());
    postponed_.pop_front();
    postponed_bytes_ -= next.bytes;
    receiving_.note_progress();
    account_for_input();
    serve(next.id, next.request);
  }
}

void Connection::serve(std::uint64_t id, protocol::Request& request) {
  // Its client may have sent the same to another leader since the hello, so it must say hello
  // again.
  const service::NodeState& node = server_.service_.state();
  if (!relay_ && (node.follows() || node.leads_taken != lead_) &&
      !is_any_of<api::GetStatus, protocol::Cancel>(request)) {
    return outbox_.send(id, protocol::Failure{{Code::Unavailable, "the group's leader has changed"},
                                              /*not_ready=*/true});
  }
  std::visit([this, id](auto& body) { this->serve(id, body); }, request);
}

template <class Request>
void Connection::serve(std::uint64_t id, Request& request) {
  using Reply = typename Request::Reply;
  auto answer = protocol::traits_of(request).is_long_read
                    ? reply<Reply, load_of_long_read>(id, as_it_is)
                    : reply<Reply, load_of_request>(id, as_it_is);
  session_->call(std::move(request), std::move(answer));
}

template <class Request>
bool Connection::put_off(std::uint64_t id, Request& request,
                         std::span<const Transaction> transactions) {
  std::vector<service::Wanted> wanted = redefined_by(transactions);
  if (session_->has_at_hand(wanted)) return false;
  // With all that it names, so that the reads of pipelined requests are made together.
  wanted.clear();
  std::size_t bytes = 0;
  for (const Transaction& transaction : transactions) {
    service::add_wanted(transaction, wanted);
    bytes += service::size_of_request(transaction);
  }
  session_->when_at_hand(
      std::move(wanted), [this, id, later = std::move(request)]() mutable { serve(id, later); },
      bytes);
  return true;
}

void Connection::serve(std::uint64_t id, api::GetStatus&) { outbox_.send(id, status()); }

void Connection::serve(std::uint64_t id, protocol::Hello&) {
  send_error(id, {Code::Malformed, "the connection has had its hello"});
}

void Connection::serve(std::uint64_t id, api::Transact& request) {
  using service::Receipt;
  if (put_off(id, request, {&request.transaction, 1})) return;
  if (const auto derived = derive_templates(request.transaction, *session_); !derived) {
    session_->note_refusal(id, derived.error());
    return send_error(id, derived.error());
  }
  const auto whole = [](Receipt receipt) { return receipt_response(std::move(receipt), true); };
  const auto brief = [](Receipt receipt) { return receipt_response(std::move(receipt), false); };
  session_->submit(request.transaction, id,
                   request.return_objects ? reply<Receipt, load_of_request>(id, whole)
                                          : reply<Receipt, load_of_request>(id, brief),
                   request.return_objects ? service::Shown::Objects : service::Shown::Keys);
}

void Connection::serve(std::uint64_t id, api::Watch& request) {
  const auto on_end = [this, id](const Error& why) { end_watch(id, why); };
  Subscription& watch = watches_.try_emplace(id, id, outbox_, on_end).first->second;
  if (const auto started = watch.start(*session_, std::move(request)); !started) {
    end_watch(id, started.error());
  }
}

void Connection::end_watch(std::uint64_t id, Error why) {
  watches_.erase(id);
  send_error(id, std::move(why));
}

void Connection::serve(std::uint64_t id, api::Wait& request) {
  tickets_[id] = session_->wait(std::move(request), reply<ObjectPtr, load_of_wait>(id, as_it_is));
}

void Connection::serve(std::uint64_t id, api::ClaimNext& request) {
  const auto whole = [](service::Receipt receipt) { return to_receipt(std::move(receipt), true); };
  tickets_[id] =
      session_->claim(std::move(request), id, reply<service::Receipt, load_of_wait>(id, whole));
}

void Connection::serve(std::uint64_t id, api::Renew& request) {
  // Only on this machine does the connection end when its process does.
  if (!stream_->peer().uid) request.attach = false;
  serve<api::Renew>(id, request);
}

void Connection::serve(std::uint64_t id, api::WhatIf& request) {
  request = {.transactions = service::transactions_of(request)};
  if (put_off(id, request, request.transactions)) return;
  std::uint32_t earlier = 0;
  for (Transaction& transaction : request.transactions) {
    if (Result<> derived = derive_templates(transaction, *session_); !derived) {
      *derived.error().operation += earlier;
      return send_error(id, derived.error());
    }
    earlier += static_cast<std::uint32_t>(transaction.operations.size());
  }
  serve<api::WhatIf>(id, request);
}

void Connection::serve(std::uint64_t id, protocol::Cancel&) {
  if (const auto ticket = tickets_.find(id); ticket != tickets_.end()) {
    session_->cancel(ticket->second);
  } else if (watches_.contains(id)) {
    end_watch(id, {Code::Timeout, "the watch was cancelled"});
  }
}

}  // namespace sluice::native
