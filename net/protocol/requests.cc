#include "net/protocol/requests.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/limits.h"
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

struct RequestWriter {
  void operator()(const api::GetStatus&) { out.setStatus(); }
  void operator()(const Cancel&) { out.setCancel(); }

  void operator()(const Hello& request) {
    auto hello = out.initHello();
    hello.setVersion(request.version);
    codec::encode(request.client, hello.initClient());
    if (!request.token.empty()) hello.setToken(request.token);
    if (!request.resume) return;
    auto resume = hello.initResume();
    codec::encode(request.resume->store_id, resume.initStoreId());
    resume.setSince(number(request.resume->since));
    auto unanswered = resume.initUnanswered(count_of(request.resume->unanswered));
    for (unsigned i = 0; i < unanswered.size(); ++i) {
      unanswered[i].setId(request.resume->unanswered[i].id);
      unanswered[i].setReturnObjects(request.resume->unanswered[i].return_objects);
    }
  }

  void operator()(const api::Transact& request) {
    auto transact = out.initTransact();
    transact.setReturnObjects(request.return_objects);
    write_transaction(request.transaction, transact);
  }

  void operator()(const api::Get& request) {
    auto get = out.initGet();
    codec::encode(request.key, get.initKey());
    write_as_of(request.as_of, get.initAsOf());
  }

  void operator()(const api::ListPage& request) {
    auto list = out.initList();
    codec::encode(request.filter, list.initFilter());
    write_as_of(request.as_of, list.initAsOf());
    if (request.from) codec::encode(*request.from, list.initStart());
    list.setLimit(request.limit);
  }

  void operator()(const api::Watch& request) {
    auto watch = out.initWatch();
    codec::encode(request.filter, watch.initFilter());
    watch.setWholeObjects(request.whole_objects);
    if (request.snapshot) {
      watch.setSnapshot();
    } else if (request.after) {
      watch.setAfter(number(*request.after));
    }
  }

  void operator()(const api::Wait& request) {
    auto wait = out.initWait();
    codec::encode(request.key, wait.initKey());
    wait.setTimeout(wire_timeout(request.timeout));
    if (const auto* phase = std::get_if<Phase>(&request.goal)) {
      wait.setPhase(static_cast<schema::Phase>(*phase));
    } else if (const auto* goal = std::get_if<api::ConditionGoal>(&request.goal)) {
      codec::encode(Condition{goal->type, goal->status}, wait.initCondition());
    } else {
      wait.setDeletion();
    }
  }

  void operator()(const api::ClaimNext& request) {
    auto claim = out.initClaim();
    codec::encode(request.key, claim.initKey());
    write_claim(request.claim, claim.initClaim());
    claim.setTimeout(wire_timeout(request.timeout));
  }

  void operator()(const api::Renew& request) {
    auto renew = out.initRenew();
    codec::encode(request.unit, renew.initUnit());
    renew.setEpoch(number(request.epoch));
    renew.setAttach(request.attach);
  }

  void operator()(const api::Positions& request) {
    auto positions = out.initPositions();
    codec::encode(request.queue, positions.initQueue());
    positions.setOffset(request.offset);
    positions.setLimit(request.limit);
  }

  void operator()(const api::History& request) {
    auto history = out.initHistory();
    codec::encode(request.key, history.initKey());
    history.setBefore(number(request.before.value_or(Revision{})));
    history.setLimit(request.limit);
  }

  void operator()(const api::Backup& request) {
    fill(out.initBackup().initDirectory(count_of(request.directory)), request.directory);
  }

  void operator()(const api::Usage& request) {
    const UsageQuery& query = request.query;
    auto usage = out.initUsage();
    usage.setSince(query.since.time_since_epoch().count());
    if (query.until) usage.getUntil().setValue(query.until->time_since_epoch().count());
    usage.setBy(static_cast<schema::UsageQuery::Grouping>(query.by));
    auto namespaces = usage.initNamespaces(count_of(query.namespaces));
    for (unsigned i = 0; i < namespaces.size(); ++i) {
      fill(namespaces.init(i, count_of(query.namespaces[i])), query.namespaces[i]);
    }
  }

  void operator()(const api::Explain& request) {
    auto explain = out.initExplain();
    codec::encode(request.unit, explain.initUnit());
    explain.setThorough(request.thorough);
  }

  void operator()(const api::Estimate& request) {
    codec::encode(request.queue, out.initEstimate());
  }

  void operator()(const api::WhatIf& request) {
    auto what_if = out.initWhatIf();
    auto transactions = what_if.initTransactions(count_of(request.transactions));
    for (unsigned i = 0; i < transactions.size(); ++i) {
      write_transaction(request.transactions[i], transactions[i]);
    }
    auto files = what_if.initFiles(count_of(request.files));
    for (unsigned i = 0; i < files.size(); ++i) {
      auto file = files.init(i, count_of(request.files[i]));
      for (unsigned k = 0; k < file.size(); ++k) codec::encode(*request.files[i][k], file[k]);
    }
  }

  schema::Request::Builder out;
};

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

Hello read_hello(schema::Hello::Reader in) {
  Hello hello{in.getVersion(), take(codec::decode(in.getClient()))};
  hello.token = view_of(in.getToken());
  if (!in.hasResume()) return hello;
  const auto given = in.getResume();
  Resume& resume = hello.resume.emplace();
  resume.store_id = take(codec::decode(given.getStoreId()));
  resume.since = Revision{given.getSince()};
  for (const auto request : given.getUnanswered()) {
    resume.unanswered.push_back({request.getId(), request.getReturnObjects()});
  }
  return hello;
}

api::Transact read_transact(schema::Transact::Reader in) {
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

api::ListPage read_list(schema::ListPage::Reader in) {
  api::ListPage request{.filter = take(codec::decode(in.getFilter())), .limit = in.getLimit()};
  request.as_of = read_as_of(in.getAsOf());
  if (in.hasStart()) request.from = take(codec::decode(in.getStart()));
  return request;
}

api::Watch read_watch(schema::Watch::Reader in) {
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

api::Wait read_wait(schema::Wait::Reader in) {
  api::Wait request{take(codec::decode(in.getKey())), api::DeletionGoal{},
                    read_timeout(in.getTimeout())};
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

api::Usage read_usage_query(schema::UsageQuery::Reader in) {
  UsageQuery query{.since = Timestamp(Duration(in.getSince())),
                   .by = from_wire(in.getBy(), UsageGrouping::Namespace, "usage.by")};
  if (in.getUntil().isValue()) query.until = Timestamp(Duration(in.getUntil().getValue()));
  for (const auto ns : in.getNamespaces()) query.namespaces.emplace_back(view_of(ns));
  return {std::move(query)};
}

api::WhatIf read_what_if(schema::WhatIf::Reader in) {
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
    request.transactions.push_back(read_transact(given).transaction);
  }
  return request;
}

Request read_request_body(schema::Request::Reader in) {
  const auto key = [](schema::Key::Reader given) { return take(codec::decode(given)); };
  switch (in.which()) {
    case schema::Request::STATUS:
      return api::GetStatus{};
    case schema::Request::HELLO:
      return read_hello(in.getHello());
    case schema::Request::TRANSACT:
      return read_transact(in.getTransact());
    case schema::Request::GET: {
      const auto get = in.getGet();
      const api::AsOf as_of = read_as_of(get.getAsOf());
      return api::Get{key(get.getKey()), as_of};
    }
    case schema::Request::LIST:
      return read_list(in.getList());
    case schema::Request::WATCH:
      return read_watch(in.getWatch());
    case schema::Request::WAIT:
      return read_wait(in.getWait());
    case schema::Request::CLAIM: {
      const auto given = in.getClaim();
      op::Claim claim = read_claim(given.getClaim());
      return api::ClaimNext{key(given.getKey()), std::move(claim),
                            read_timeout(given.getTimeout())};
    }
    case schema::Request::RENEW: {
      const auto renew = in.getRenew();
      return api::Renew{key(renew.getUnit()), Revision{renew.getEpoch()}, renew.getAttach()};
    }
    case schema::Request::POSITIONS: {
      const auto positions = in.getPositions();
      return api::Positions{key(positions.getQueue()), positions.getOffset(), positions.getLimit()};
    }
    case schema::Request::HISTORY: {
      const auto history = in.getHistory();
      api::History request{.key = key(history.getKey()), .limit = history.getLimit()};
      if (history.getBefore() != 0) request.before = Revision{history.getBefore()};
      return request;
    }
    case schema::Request::BACKUP: {
      const std::string_view directory = view_of(in.getBackup().getDirectory());
      if (directory.find('\0') != std::string_view::npos) reject("directory", "must have no NUL");
      return api::Backup{std::string(directory)};
    }
    case schema::Request::USAGE:
      return read_usage_query(in.getUsage());
    case schema::Request::EXPLAIN: {
      const auto explain = in.getExplain();
      return api::Explain{key(explain.getUnit()), explain.getThorough()};
    }
    case schema::Request::ESTIMATE:
      return api::Estimate{key(in.getEstimate())};
    case schema::Request::WHAT_IF:
      return read_what_if(in.getWhatIf());
    case schema::Request::CANCEL:
      return Cancel{};
  }
  reject("", "this server does not know the request; it may be older than the client");
}

}  // namespace

Result<> append_request(std::string& out, std::uint64_t id, const Request& request) {
  auto frame = start_frame();
  RequestWriter writer{frame.initRoot<schema::Request>()};
  writer.out.setId(id);
  std::visit(writer, request);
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
    return {id, read_request_body(in)};
  } catch (const Error& error) {
    return {id, tl::unexpected(error)};
  } catch (const kj::Exception& exception) {
    return {id, tl::unexpected(broken_frame(exception))};
  }
}

}  // namespace sluice::protocol
