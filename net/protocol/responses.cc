#include "net/protocol/responses.h"

#include <array>
#include <optional>
#include <utility>

#include "engine/model/limits.h"
#include "net/protocol/frame.h"
#include "net/protocol/framing.h"
#include "storage/codec/decoding.h"
#include "storage/codec/record.h"
#include "storage/codec/writer.h"

namespace sluice::protocol {
namespace {

void write_status(const api::ServerStatus& status, schema::ServerStatus::Builder out) {
  out.setState(static_cast<schema::ServerState>(status.state));
  out.setReason(status.reason);
  codec::encode(status.store_id, out.initStoreId());
  out.setHead(number(status.head));
  out.setFloor(number(status.floor));
  out.setHttpAddress(status.http_address);
  out.setHttpTls(status.http_tls);
  out.setRole(static_cast<schema::ServerRole>(status.role));
  out.setLeader(status.leader);
}

// Requires a list of that many sights.
void write_events(std::span<const EncodedEvent> events, capnp::List<schema::Sight>::Builder sights,
                  schema::Response::Builder out) {
  std::size_t bytes = 0;
  for (unsigned i = 0; i < sights.size(); ++i) {
    sights.set(i, static_cast<schema::Sight>(events[i].sight));
    bytes += events[i].record.size();
  }
  out.setRecords(sights.size());
  out.setRecordBytes(bytes);
}

void write_usage_total(const UsageTotal& total, schema::UsageReport::Total::Builder out) {
  fill(out.initNamespace(count_of(total.ns)), total.ns);
  fill(out.initQueue(count_of(total.queue)), total.queue);
  auto resources = out.initResources(count_of(total.resources));
  for (unsigned i = 0; i < resources.size(); ++i) {
    const ResourceHours& used = total.resources[i];
    fill(resources[i].initName(count_of(used.name)), used.name);
    resources[i].setHours(used.hours);
  }
  out.setAdmissions(total.admissions);
  out.setWaitMean(total.wait_mean.count());
  out.setWaitMax(total.wait_max.count());
  out.setPreemptions(total.preemptions);
}

// Frames of as many events differ only in numbers, so one is built once and then overwritten.
class EventsFrame {
 public:
  explicit EventsFrame(unsigned count) : sights_(response_.initEvents(count)) {}

  void append(std::string& out, std::uint64_t id, std::span<const EncodedEvent> events) {
    response_.setId(id);
    write_events(events, sights_, response_);
    append_frame(out, message_);
  }

 private:
  capnp::MallocMessageBuilder message_;
  schema::Response::Builder response_ = message_.initRoot<schema::Response>();
  capnp::List<schema::Sight>::Builder sights_;
};

template <class Model, class Builder>
void write_described(const Model& value, Builder out) {
  codec::write_struct(codec::layout_of<Model, typename Builder::Builds>(), &value,
                      capnp::toAny(out));
}

template <class Model, class Reader>
Model read_described(Reader in) {
  Model value;
  codec::Decoding decoding(codec::Decoding::Source::Server);
  const Result<> read = decoding.guard(Code::Malformed, [&] {
    decoding.read_struct(codec::layout_of<Model, typename Reader::Reads>(), in, &value);
  });
  if (!read) throw Error(read.error());
  return value;
}

struct ResponseWriter {
  void attach(ChangeType type, Cause cause, const Object& object) {
    codec::append_record(records, type, cause, Revision{}, object, codec::Extent::Whole);
    out.setRecords(out.getRecords() + 1);
  }
  void attach(const Object& object) { attach(ChangeType::Created, Cause::Created, object); }
  void attach(const Change& change) { attach(change.type, change.cause, *change.object); }

  void operator()(const Failure& response) {
    const Error& error = response.error;
    auto to = out.initError();
    to.setCode(static_cast<schema::Code>(error.code));
    to.setMessage(error.message);
    to.setField(error.field);
    if (error.subject) codec::encode(*error.subject, to.initSubject());
    if (error.operation) to.setOperation(static_cast<std::int32_t>(*error.operation));
    to.setNotReady(response.not_ready);
  }

  void operator()(const api::ServerStatus& response) { write_status(response, out.initStatus()); }

  void operator()(const Welcome& response) {
    auto welcome = out.initWelcome();
    welcome.setVersion(response.version);
    write_status(response.status, welcome.initStatus());
    welcome.setResumed(response.resumed);
    welcome.setLastApplied(response.last_applied);
  }

  void operator()(const api::Receipt& response) {
    auto receipt = out.initReceipt();
    receipt.setRevision(number(response.revision));
    auto results = receipt.initResults(count_of(response.results));
    for (unsigned i = 0; i < results.size(); ++i) {
      const api::OperationReceipt& result = response.results[i];
      auto to = results[i];
      to.setEffect(static_cast<schema::Effect>(result.effect));
      codec::encode(result.key, to.initKey());
      codec::encode(result.uid, to.initUid());
      to.setRevision(number(result.revision));
      to.setEpoch(number(result.epoch));
      to.setHasObject(result.object != nullptr);
      if (result.object) attach(*result.object);
    }
    for (const Change& change : response.changes) attach(change);
  }

  void operator()(const ObjectPtr& response) {
    out.setObject();
    if (response) attach(*response);
  }

  void operator()(const api::Page& response) {
    auto page = out.initPage();
    page.setRevision(number(response.revision));
    if (response.next) codec::encode(*response.next, page.initNext());
    for (const ObjectPtr& object : response.objects) attach(*object);
  }

  void operator()(const Events& response) {
    write_events(response, out.initEvents(count_of(response)), out);
    for (const EncodedEvent& event : response) records.append(event.record);
  }

  void operator()(const Started& response) { out.setStarted(number(response.revision)); }
  void operator()(const Bookmark& response) { out.setBookmark(number(response.revision)); }
  void operator()(Phase response) { out.setRenewed(static_cast<schema::Phase>(response)); }

  void operator()(const std::vector<api::Position>& response) {
    auto positions = out.initPositions(count_of(response));
    for (unsigned i = 0; i < positions.size(); ++i) {
      positions[i].setInClusterQueue(response[i].in_cluster_queue);
      positions[i].setInLocalQueue(response[i].in_local_queue);
      attach(*response[i].unit);
    }
  }

  void operator()(const api::HistoryPage& response) {
    auto page = out.initHistory();
    page.setMore(response.more);
    auto entries = page.initEntries(count_of(response.entries));
    for (unsigned i = 0; i < entries.size(); ++i) {
      const api::HistoryEntry& entry = response.entries[i];
      entries[i].setTime(entry.time.time_since_epoch().count());
      fill(entries[i].initPrincipal(count_of(entry.principal)), entry.principal);
      attach(entry.change);
    }
  }

  void operator()(const api::BackupReceipt& response) {
    auto backup = out.initBackup();
    backup.setRevision(number(response.revision));
    backup.setBytes(response.bytes);
  }

  void operator()(const UsageReport& response) {
    auto report = out.initUsage();
    report.setSince(response.since.time_since_epoch().count());
    report.setUntil(response.until.time_since_epoch().count());
    auto totals = report.initTotals(count_of(response.totals));
    for (unsigned i = 0; i < totals.size(); ++i) write_usage_total(response.totals[i], totals[i]);
  }

  void operator()(const Explanation& response) { write_described(response, out.initExplanation()); }
  void operator()(const Estimates& response) { write_described(response, out.initEstimates()); }
  void operator()(const Consequences& response) {
    write_described(response, out.initConsequences());
  }

  schema::Response::Builder out;
  std::string records;
};

// The records that follow a response's frame.
class AttachedRecords {
 public:
  explicit AttachedRecords(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  std::string_view next() {
    const std::string_view record = rest_.substr(0, take(codec::record_size(rest_)));
    rest_.remove_prefix(record.size());
    return record;
  }

  Change next_change() {
    return take(codec::to_change(take(codec::decode_record(next())), nullptr));
  }

  ObjectPtr next_object() { return next_change().object; }

 private:
  std::string_view rest_;
};

Failure read_failure(schema::Error::Reader in) {
  Failure failure{.not_ready = in.getNotReady()};
  Error& error = failure.error;
  error.code = from_wire(in.getCode(), Code::Unauthenticated, "error.code");
  error.message = view_of(in.getMessage());
  error.field = view_of(in.getField());
  if (in.hasSubject()) error.subject = take(codec::decode(in.getSubject()));
  if (in.getOperation() >= 0) error.operation = in.getOperation();
  return failure;
}

api::ServerStatus read_status(schema::ServerStatus::Reader in) {
  api::ServerStatus status;
  status.state = from_wire(in.getState(), api::ServerState::Electing, "status.state");
  status.reason = view_of(in.getReason());
  status.store_id = take(codec::decode(in.getStoreId()));
  status.head = Revision{in.getHead()};
  status.floor = Revision{in.getFloor()};
  status.http_address = view_of(in.getHttpAddress());
  status.http_tls = in.getHttpTls();
  status.role = from_wire(in.getRole(), api::ServerRole::Follower, "status.role");
  status.leader = view_of(in.getLeader());
  return status;
}

api::Receipt read_receipt(schema::Receipt::Reader in, AttachedRecords& records) {
  api::Receipt receipt{Revision{in.getRevision()}};
  for (const auto given : in.getResults()) {
    api::OperationReceipt& result = receipt.results.emplace_back();
    result.effect = from_wire(given.getEffect(), Effect::Deleted, "receipt.effect");
    result.key = take(codec::decode(given.getKey()));
    result.uid = take(codec::decode(given.getUid()));
    result.revision = Revision{given.getRevision()};
    result.epoch = Revision{given.getEpoch()};
    if (given.getHasObject()) result.object = records.next_object();
  }
  while (!records.empty()) receipt.changes.push_back(records.next_change());
  return receipt;
}

api::Page read_page(schema::Page::Reader in, AttachedRecords& records) {
  api::Page page{Revision{in.getRevision()}};
  if (in.hasNext()) page.next = take(codec::decode(in.getNext()));
  while (!records.empty()) page.objects.push_back(records.next_object());
  return page;
}

api::HistoryPage read_history(schema::HistoryPage::Reader in, AttachedRecords& records) {
  api::HistoryPage page{.more = in.getMore()};
  for (const auto entry : in.getEntries()) {
    const Text principal = view_of(entry.getPrincipal());
    page.entries.push_back(
        {records.next_change(), Timestamp(Duration(entry.getTime())), principal});
  }
  return page;
}

UsageReport read_usage_report(schema::UsageReport::Reader in) {
  UsageReport report{Timestamp(Duration(in.getSince())), Timestamp(Duration(in.getUntil()))};
  for (const auto given : in.getTotals()) {
    UsageTotal& total = report.totals.emplace_back();
    total.ns = view_of(given.getNamespace());
    total.queue = view_of(given.getQueue());
    for (const auto used : given.getResources()) {
      total.resources.push_back({view_of(used.getName()), used.getHours()});
    }
    total.admissions = given.getAdmissions();
    total.wait_mean = Duration(given.getWaitMean());
    total.wait_max = Duration(given.getWaitMax());
    total.preemptions = given.getPreemptions();
  }
  return report;
}

Response read_response_body(schema::Response::Reader in, AttachedRecords records) {
  switch (in.which()) {
    case schema::Response::ERROR:
      return read_failure(in.getError());
    case schema::Response::STATUS:
      return read_status(in.getStatus());
    case schema::Response::WELCOME: {
      const auto welcome = in.getWelcome();
      return Welcome{welcome.getVersion(), read_status(welcome.getStatus()), welcome.getResumed(),
                     welcome.getLastApplied()};
    }
    case schema::Response::RECEIPT:
      return read_receipt(in.getReceipt(), records);
    case schema::Response::OBJECT:
      return records.empty() ? nullptr : records.next_object();
    case schema::Response::PAGE:
      return read_page(in.getPage(), records);
    case schema::Response::EVENTS: {
      const auto sights = in.getEvents();
      Events events;
      events.reserve(sights.size());
      for (const auto sight : sights) {
        events.push_back({from_wire(sight, api::Sight::Deleted, "events"), records.next()});
      }
      return events;
    }
    case schema::Response::STARTED:
      return Started{Revision{in.getStarted()}};
    case schema::Response::BOOKMARK:
      return Bookmark{Revision{in.getBookmark()}};
    case schema::Response::RENEWED:
      return from_wire(in.getRenewed(), Phase::Inactive, "renewed");
    case schema::Response::POSITIONS: {
      std::vector<api::Position> positions;
      for (const auto at : in.getPositions()) {
        positions.push_back({records.next_object(), at.getInClusterQueue(), at.getInLocalQueue()});
      }
      return positions;
    }
    case schema::Response::HISTORY:
      return read_history(in.getHistory(), records);
    case schema::Response::BACKUP: {
      const auto backup = in.getBackup();
      return api::BackupReceipt{Revision{backup.getRevision()}, backup.getBytes()};
    }
    case schema::Response::USAGE:
      return read_usage_report(in.getUsage());
    case schema::Response::EXPLANATION:
      return read_described<Explanation>(in.getExplanation());
    case schema::Response::ESTIMATES:
      return read_described<Estimates>(in.getEstimates());
    case schema::Response::CONSEQUENCES:
      return read_described<Consequences>(in.getConsequences());
  }
  reject("", "this client does not know the response");
}

}  // namespace

void append_response(std::string& out, std::uint64_t id, const Response& response) {
  auto frame = start_frame();
  ResponseWriter writer{frame.initRoot<schema::Response>()};
  writer.out.setId(id);
  std::visit(writer, response);
  writer.out.setRecordBytes(writer.records.size());
  append_frame(out, frame);
  out.append(writer.records);
}

void append_events_frame(std::string& out, std::uint64_t id, std::span<const EncodedEvent> events) {
  thread_local std::array<std::optional<EventsFrame>, 8> by_count;
  if (events.size() >= by_count.size())
    return EventsFrame(count_of(events)).append(out, id, events);
  std::optional<EventsFrame>& frame = by_count[events.size()];
  if (!frame) frame.emplace(count_of(events));
  frame->append(out, id, events);
}

Result<ReceivedResponse> read_response(std::string_view bytes, Reading reading) {
  try {
    const std::size_t size = take(frame_size(bytes, limits::request_bytes_max));
    if (size == 0) return ReceivedResponse{};
    auto message = open_frame(bytes.substr(0, size));
    const auto in = message.getRoot<schema::Response>();
    if (in.getRecordBytes() % sizeof(capnp::word) != 0)
      reject("recordBytes", "must be whole words");
    if (in.getRecordBytes() > bytes.size() - size) return ReceivedResponse{};
    const std::string_view records = bytes.substr(size, in.getRecordBytes());
    if (reading == Reading::Envelope) return ReceivedResponse{size + records.size(), in.getId()};
    return ReceivedResponse{size + records.size(), in.getId(),
                            read_response_body(in, AttachedRecords(records))};
  } catch (const Error& error) {
    return tl::unexpected(error);
  } catch (const kj::Exception& exception) {
    return tl::unexpected(broken_frame(exception));
  }
}

}  // namespace sluice::protocol
