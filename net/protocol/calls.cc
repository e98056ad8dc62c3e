// Where each request and response is in protocol.capnp: a table of its fields, and its member of
// the union in both directions.

#include "net/protocol/encoding.h"
#include "storage/codec/decoding.h"
#include "storage/codec/describer.h"
#include "storage/codec/writer.h"

namespace sluice::codec {

extern template const Description& description_of<Consequences>();
extern template const Description& description_of<Estimates>();
extern template const Description& description_of<Explanation>();
extern template const Description& description_of<Key>();
extern template const Description& description_of<Uid>();

// ---- Requests

SLUICE_STRUCT(protocol::Unanswered) {
  d("id", &T::id);
  d("returnObjects", &T::return_objects);
}

SLUICE_STRUCT(protocol::Resume) {
  d("storeId", &T::store_id);
  d("since", &T::since);
  d("unanswered", &T::unanswered);
}

SLUICE_STRUCT(protocol::Hello) {
  d("version", &T::version);
  d("client", &T::client);
  d("resume", &T::resume);
  d("token", &T::token);
}

SLUICE_STRUCT(api::Positions) {
  d("queue", &T::queue);
  d("offset", &T::offset);
  d("limit", &T::limit);
}

SLUICE_STRUCT(api::Backup) { d("directory", &T::directory); }

SLUICE_ENUM(UsageGrouping, "queue", "namespace", "owner")

SLUICE_STRUCT(UsageQuery) {
  d("since", &T::since);
  d("until", &T::until);
  d("by", &T::by);
  d("namespaces", &T::namespaces);
}

SLUICE_STRUCT(api::Explain) {
  d("unit", &T::unit);
  d("thorough", &T::thorough);
}

// ---- Responses. Those of engine/model/foresight.h are in storage/codec, since JSON has them too.

SLUICE_ENUM(api::ServerState, "starting", "ready", "recovering", "draining", "stopped", "electing")
SLUICE_ENUM(api::ServerRole, "alone", "leader", "follower")

SLUICE_STRUCT(api::ServerStatus) {
  d("state", &T::state);
  d("reason", &T::reason);
  d("storeId", &T::store_id);
  d("head", &T::head);
  d("floor", &T::floor);
  d("httpAddress", &T::http_address);
  d("httpTls", &T::http_tls);
  d("role", &T::role);
  d("leader", &T::leader);
  d("identity", &T::identity);
  d("namespaces", &T::namespaces);
}

SLUICE_STRUCT(protocol::Welcome) {
  d("version", &T::version);
  d("status", &T::status);
  d("resumed", &T::resumed);
  d("lastApplied", &T::last_applied);
}

SLUICE_STRUCT(api::BackupReceipt) {
  d("revision", &T::revision);
  d("bytes", &T::bytes);
}

SLUICE_STRUCT(ResourceHours) {
  d("name", &T::name);
  d("hours", &T::hours);
}

SLUICE_STRUCT(UsageTotal) {
  d("namespace", &T::ns);
  d("queue", &T::queue);
  d("resources", &T::resources);
  d("admissions", &T::admissions);
  d("waitMean", &T::wait_mean);
  d("waitMax", &T::wait_max);
  d("preemptions", &T::preemptions);
  d("owner", &T::owner);
}

SLUICE_STRUCT(UsageReport) {
  d("since", &T::since);
  d("until", &T::until);
  d("totals", &T::totals);
}

}  // namespace sluice::codec

namespace sluice::protocol {
namespace {

using Source = codec::Decoding::Source;

template <class Model, class Builder>
void write_by_table(const Model& value, Builder out) {
  codec::write_struct(codec::layout_of<Model, typename Builder::Builds>(), &value,
                      capnp::toAny(out));
}

template <class Model, class Reader>
Model read_by_table(Reader in, Source source) {
  Model value;
  codec::Decoding decoding(source);
  const Result<> decoded = decoding.guard(Code::Malformed, [&] {
    decoding.read_struct(codec::layout_of<Model, typename Reader::Reads>(), in, &value);
  });
  if (!decoded) throw Error(decoded.error());
  return value;
}

struct RequestWriter {
  void operator()(const api::GetStatus&) { out.setStatus(); }
  void operator()(const Hello& it) { write_by_table(it, out.initHello()); }
  void operator()(const api::Transact& it) { write(it, out.initTransact()); }
  void operator()(const api::Get& it) { write(it, out.initGet()); }
  void operator()(const api::ListPage& it) { write(it, out.initList()); }
  void operator()(const api::Watch& it) { write(it, out.initWatch()); }
  void operator()(const api::Wait& it) { write(it, out.initWait()); }
  void operator()(const api::ClaimNext& it) { write(it, out.initClaim()); }
  void operator()(const api::Renew& it) { write(it, out.initRenew()); }
  void operator()(const api::Positions& it) { write_by_table(it, out.initPositions()); }
  void operator()(const api::History& it) { write(it, out.initHistory()); }
  void operator()(const api::Backup& it) { write_by_table(it, out.initBackup()); }
  void operator()(const Cancel&) { out.setCancel(); }
  void operator()(const api::Usage& it) { write_by_table(it.query, out.initUsage()); }
  void operator()(const api::Explain& it) { write_by_table(it, out.initExplain()); }
  void operator()(const api::Estimate& it) { codec::encode(it.queue, out.initEstimate()); }
  void operator()(const api::WhatIf& it) { write(it, out.initWhatIf()); }
  void operator()(const api::Deletions& it) { write(it, out.initDeletions()); }

  schema::Request::Builder out;
};

struct ResponseWriter {
  void operator()(const Failure& it) { write(it, out.initError()); }
  void operator()(const api::ServerStatus& it) { write_by_table(it, out.initStatus()); }
  void operator()(const Welcome& it) { write_by_table(it, out.initWelcome()); }
  void operator()(const api::Receipt& it) { write(it, out.initReceipt(), records); }
  void operator()(const ObjectPtr& it) {
    out.setObject();
    if (it) records.add(*it);
  }
  void operator()(const api::Page& it) { write(it, out.initPage(), records); }
  void operator()(const Events& it) { write(it, out.initEvents(count_of(it)), records); }
  void operator()(const Started& it) { out.setStarted(number(it.revision)); }
  void operator()(const Bookmark& it) { out.setBookmark(number(it.revision)); }
  void operator()(Phase it) { out.setRenewed(static_cast<schema::Phase>(it)); }
  void operator()(const std::vector<api::Position>& it) {
    write(it, out.initPositions(count_of(it)), records);
  }
  void operator()(const api::HistoryPage& it) { write(it, out.initHistory(), records); }
  void operator()(const api::BackupReceipt& it) { write_by_table(it, out.initBackup()); }
  void operator()(const UsageReport& it) { write_by_table(it, out.initUsage()); }
  void operator()(const Explanation& it) { write_by_table(it, out.initExplanation()); }
  void operator()(const Estimates& it) { write_by_table(it, out.initEstimates()); }
  void operator()(const Consequences& it) { write_by_table(it, out.initConsequences()); }
  void operator()(const api::DeletionPage& it) { write(it, out.initDeletions(), records); }

  schema::Response::Builder out;
  RecordWriter& records;
};

api::Backup without_nul(api::Backup request) {
  if (request.directory.find('\0') != std::string::npos) reject("directory", "must have no NUL");
  return request;
}

}  // namespace

void write_member(const Request& request, schema::Request::Builder out) {
  std::visit(RequestWriter{out}, request);
}

Request read_member(schema::Request::Reader in) {
  switch (in.which()) {
    case schema::Request::STATUS:
      return api::GetStatus{};
    case schema::Request::HELLO:
      return read_by_table<Hello>(in.getHello(), Source::Client);
    case schema::Request::TRANSACT:
      return read(in.getTransact());
    case schema::Request::GET:
      return read(in.getGet());
    case schema::Request::LIST:
      return read(in.getList());
    case schema::Request::WATCH:
      return read(in.getWatch());
    case schema::Request::WAIT:
      return read(in.getWait());
    case schema::Request::CLAIM:
      return read(in.getClaim());
    case schema::Request::RENEW:
      return read(in.getRenew());
    case schema::Request::POSITIONS:
      return read_by_table<api::Positions>(in.getPositions(), Source::Client);
    case schema::Request::HISTORY:
      return read(in.getHistory());
    case schema::Request::BACKUP:
      return without_nul(read_by_table<api::Backup>(in.getBackup(), Source::Client));
    case schema::Request::CANCEL:
      return Cancel{};
    case schema::Request::USAGE:
      // Its times may be any, such as the end of time, so the rules for a client's do not apply.
      return api::Usage{read_by_table<UsageQuery>(in.getUsage(), Source::Server)};
    case schema::Request::EXPLAIN:
      return read_by_table<api::Explain>(in.getExplain(), Source::Client);
    case schema::Request::ESTIMATE:
      return api::Estimate{take(codec::decode(in.getEstimate()))};
    case schema::Request::WHAT_IF:
      return read(in.getWhatIf());
    case schema::Request::DELETIONS:
      return read(in.getDeletions());
  }
  reject("", "this server does not know the request; it may be older than the client");
}

void write_member(const Response& response, schema::Response::Builder out, RecordWriter& records) {
  std::visit(ResponseWriter{out, records}, response);
}

Response read_member(schema::Response::Reader in, RecordReader records) {
  switch (in.which()) {
    case schema::Response::ERROR:
      return read(in.getError());
    case schema::Response::STATUS:
      return read_by_table<api::ServerStatus>(in.getStatus(), Source::Server);
    case schema::Response::WELCOME:
      return read_by_table<Welcome>(in.getWelcome(), Source::Server);
    case schema::Response::RECEIPT:
      return read(in.getReceipt(), records);
    case schema::Response::OBJECT:
      return records.empty() ? nullptr : records.next_object();
    case schema::Response::PAGE:
      return read(in.getPage(), records);
    case schema::Response::EVENTS:
      return read(in.getEvents(), records);
    case schema::Response::STARTED:
      return Started{Revision{in.getStarted()}};
    case schema::Response::BOOKMARK:
      return Bookmark{Revision{in.getBookmark()}};
    case schema::Response::RENEWED:
      return from_wire(in.getRenewed(), Phase::Inactive, "renewed");
    case schema::Response::POSITIONS:
      return read(in.getPositions(), records);
    case schema::Response::HISTORY:
      return read(in.getHistory(), records);
    case schema::Response::BACKUP:
      return read_by_table<api::BackupReceipt>(in.getBackup(), Source::Server);
    case schema::Response::USAGE:
      return read_by_table<UsageReport>(in.getUsage(), Source::Server);
    case schema::Response::EXPLANATION:
      return read_by_table<Explanation>(in.getExplanation(), Source::Server);
    case schema::Response::ESTIMATES:
      return read_by_table<Estimates>(in.getEstimates(), Source::Server);
    case schema::Response::CONSEQUENCES:
      return read_by_table<Consequences>(in.getConsequences(), Source::Server);
    case schema::Response::DELETIONS:
      return read(in.getDeletions(), records);
  }
  reject("", "this client does not know the response");
}

}  // namespace sluice::protocol
