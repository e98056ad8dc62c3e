#include "net/protocol/requests.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/limits.h"
#include "net/protocol/encoding.h"
#include "net/protocol/operations.h"

namespace sluice::protocol {
namespace {

static_assert(version == schema::PROTOCOL_VERSION);

constexpr Duration wait_max = std::chrono::years(100);

void write_as_of(const api::AsOf& as_of, schema::AsOf::Builder out) {
  if (const auto* revision = std::get_if<Revision>(&as_of)) out.setRevision(number(*revision));
  if (const auto* time = std::get_if<Timestamp>(&as_of))
    out.setTime(time->time_since_epoch().count());
}

std::int64_t wire_timeout(std::optional<Duration> timeout) {
  return timeout ? std::max(*timeout, Duration::zero()).count() : -1;
}

void write_transaction(const Transaction& transaction, schema::Transact::Builder out) {
  out.setDryRun(transaction.dry_run);
  auto operations = out.initOperations(count_of(transaction.operations));
  for (unsigned i = 0; i < operations.size(); ++i) {
    write_operation(transaction.operations[i], operations[i]);
  }
}

api::AsOf read_as_of(schema::AsOf::Reader in) {
  if (in.isRevision()) return Revision{in.getRevision()};
  if (in.isTime()) return Timestamp(Duration(in.getTime()));
  if (!in.isNewest()) reject("asOf", "is of a kind that this server does not know");
  return {};
}

std::optional<Duration> read_timeout(std::int64_t microseconds) {
  if (microseconds < 0) return std::nullopt;
  return std::min(Duration(microseconds), wait_max);
}

Key read_key(schema::Key::Reader in) { return take(codec::decode(in)); }

}  // namespace

void write(const api::Transact& request, schema::Transact::Builder out) {
  out.setReturnObjects(request.return_objects);
  write_transaction(request.transaction, out);
}

api::Transact read(schema::Transact::Reader in) {
  const auto given = in.getOperations();
  if (given.size() > limits::transaction_operations_max) {
    throw Error{Code::TooLarge, fmt::format("the transaction has {} operations, and {} are allowed",
                                            given.size(), limits::transaction_operations_max)};
  }
  api::Transact request{{.dry_run = in.getDryRun()}, in.getReturnObjects()};
  std::vector<Operation>& operations = request.transaction.operations;
  operations.reserve(given.size());
  try {
    for (const auto operation : given) operations.push_back(read_operation(operation));
  } catch (Error& error) {
    error.operation = count_of(operations);
    throw;
  }
  return request;
}

void write(const api::Get& request, schema::Get::Builder out) {
  codec::encode(request.key, out.initKey());
  write_as_of(request.as_of, out.initAsOf());
}

api::Get read(schema::Get::Reader in) {
  const api::AsOf as_of = read_as_of(in.getAsOf());
  return {read_key(in.getKey()), as_of};
}

void write(const api::ListPage& request, schema::ListPage::Builder out) {
  codec::encode(request.filter, out.initFilter());
  write_as_of(request.as_of, out.initAsOf());
  if (request.from) codec::encode(*request.from, out.initStart());
  out.setLimit(request.limit);
}

api::ListPage read(schema::ListPage::Reader in) {
  api::ListPage request{.filter = take(codec::decode(in.getFilter())), .limit = in.getLimit()};
  request.as_of = read_as_of(in.getAsOf());
  if (in.hasStart()) request.from = read_key(in.getStart());
  return request;
}

void write(const api::Watch& request, schema::Watch::Builder out) {
  codec::encode(request.filter, out.initFilter());
  out.setWholeObjects(request.whole_objects);
  if (request.snapshot) {
    out.setSnapshot();
  } else if (request.after) {
    out.setAfter(number(*request.after));
  }
}

api::Watch read(schema::Watch::Reader in) {
  api::Watch request{.filter = take(codec::decode(in.getFilter())),
                     .snapshot = in.isSnapshot(),
                     .whole_objects = in.getWholeObjects()};
  if (in.isAfter()) {
    request.after = Revision{in.getAfter()};
  } else if (!in.isFromNow() && !in.isSnapshot()) {
    reject("watch", "starts in a way that this server does not know");
  }
  return request;
}

void write(const api::Wait& request, schema::Wait::Builder out) {
  codec::encode(request.key, out.initKey());
  out.setTimeout(wire_timeout(request.timeout));
  if (const auto* phase = std::get_if<Phase>(&request.goal)) {
    out.setPhase(static_cast<schema::Phase>(*phase));
  } else if (const auto* goal = std::get_if<api::ConditionGoal>(&request.goal)) {
    codec::encode(Condition{goal->type, goal->status}, out.initCondition());
  } else {
    out.setDeletion();
  }
}

api::Wait read(schema::Wait::Reader in) {
  api::Wait request{read_key(in.getKey()), api::DeletionGoal{}, read_timeout(in.getTimeout())};
  if (in.isPhase()) {
    request.goal = from_wire(in.getPhase(), Phase::Inactive, "wait.phase");
  } else if (in.isCondition()) {
    const Condition condition = take(codec::decode(in.getCondition()));
    request.goal = api::ConditionGoal{condition.type, condition.status};
  } else if (!in.isDeletion()) {
    reject("wait", "has a goal that this server does not know");
  }
  return request;
}

void write(const api::ClaimNext& request, schema::ClaimNext::Builder out) {
  codec::encode(request.key, out.initKey());
  write_claim(request.claim, out.initClaim());
  out.setCount(request.count);
  out.setTimeout(wire_timeout(request.timeout));
}

api::ClaimNext read(schema::ClaimNext::Reader in) {
  op::Claim claim = read_claim(in.getClaim());
  return {read_key(in.getKey()), std::move(claim), read_timeout(in.getTimeout()), in.getCount()};
}

void write(const api::Renew& request, schema::Renew::Builder out) {
  codec::encode(request.unit, out.initUnit());
  out.setEpoch(number(request.epoch));
  out.setAttach(request.attach);
}

api::Renew read(schema::Renew::Reader in) {
  return {read_key(in.getUnit()), Revision{in.getEpoch()}, in.getAttach()};
}

void write(const api::History& request, schema::History::Builder out) {
  codec::encode(request.key, out.initKey());
  out.setBefore(number(request.before.value_or(Revision{})));
  out.setLimit(request.limit);
}

api::History read(schema::History::Reader in) {
  api::History request{.key = read_key(in.getKey()), .limit = in.getLimit()};
  if (in.getBefore() != 0) request.before = Revision{in.getBefore()};
  return request;
}

void write(const api::Deletions& request, schema::Deletions::Builder out) {
  codec::encode(request.filter, out.initFilter());
  write_as_of(request.since, out.initSince());
  out.setWithExpired(request.with_expired);
}

api::Deletions read(schema::Deletions::Reader in) {
  return {take(codec::decode(in.getFilter())), read_as_of(in.getSince()), in.getWithExpired()};
}

void write(const api::WhatIf& request, schema::WhatIf::Builder out) {
  auto transactions = out.initTransactions(count_of(request.transactions));
  for (unsigned i = 0; i < transactions.size(); ++i) {
    write_transaction(request.transactions[i], transactions[i]);
  }
  auto files = out.initFiles(count_of(request.files));
  for (unsigned i = 0; i < files.size(); ++i) {
    auto file = files.init(i, count_of(request.files[i]));
    for (unsigned k = 0; k < file.size(); ++k) codec::encode(*request.files[i][k], file[k]);
  }
}

api::WhatIf read(schema::WhatIf::Reader in) {
  std::size_t count = 0;
  for (const auto file : in.getFiles()) count += std::max(1U, file.size());
  for (const auto given : in.getTransactions()) count += std::max(1U, given.getOperations().size());
  if (count > limits::transaction_operations_max) {
    throw Error{Code::TooLarge, fmt::format("the files have {} objects, and {} are allowed", count,
                                            limits::transaction_operations_max)};
  }
  api::WhatIf request;
  for (const auto file : in.getFiles()) {
    Manifest& manifest = request.files.emplace_back();
    for (const auto definition : file) manifest.push_back(take(codec::decode(definition)));
  }
  for (const auto given : in.getTransactions()) {
    request.transactions.push_back(read(given).transaction);
  }
  return request;
}

Result<> append_request(std::string& out, std::uint64_t id, const Request& request) {
  auto frame = start_frame();
  auto root = frame.initRoot<schema::Request>();
  root.setId(id);
  write_member(request, root);
  const std::size_t size = capnp::computeSerializedSizeInWords(frame) * sizeof(capnp::word);
  if (size > limits::request_bytes_max) {
    return fail(Code::TooLarge, fmt::format("the request has {} bytes, and {} are allowed", size,
                                            limits::request_bytes_max));
  }
  append_frame(out, frame);
  return {};
}

ReceivedRequest read_request(std::string_view frame) {
  std::uint64_t id = 0;
  try {
    auto message = open_frame(frame);
    const auto in = message.getRoot<schema::Request>();
    id = in.getId();
    if (id == 0) reject("id", "must be 1 or more");
    return {id, read_member(in)};
  } catch (const Error& error) {
    return {id, tl::unexpected(error)};
  } catch (const kj::Exception& exception) {
    return {id, tl::unexpected(broken_frame(exception))};
  }
}

}  // namespace sluice::protocol
