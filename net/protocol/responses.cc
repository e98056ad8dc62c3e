#include "net/protocol/responses.h"

#include <array>
#include <optional>
#include <utility>

#include "engine/model/limits.h"
#include "net/protocol/encoding.h"
#include "net/protocol/framing.h"
#include "storage/codec/record.h"

namespace sluice::protocol {
namespace {

// Requires a list of that many sights.
void write_sights(std::span<const EncodedEvent> events, capnp::List<schema::Sight>::Builder out) {
  for (unsigned i = 0; i < out.size(); ++i) out.set(i, static_cast<schema::Sight>(events[i].sight));
}

using EntryList = capnp::List<schema::HistoryPage::Entry>;

// Requires a list of that many entries.
void write_entries(std::span<const api::HistoryEntry> entries, EntryList::Builder out,
                   RecordWriter& records) {
  for (unsigned i = 0; i < out.size(); ++i) {
    const api::HistoryEntry& entry = entries[i];
    out[i].setTime(entry.time.time_since_epoch().count());
    fill(out[i].initPrincipal(count_of(entry.principal)), entry.principal);
    records.add(entry.change);
  }
}

std::vector<api::HistoryEntry> read_entries(EntryList::Reader in, RecordReader& records) {
  std::vector<api::HistoryEntry> entries;
  for (const auto entry : in) {
    const Text principal = view_of(entry.getPrincipal());
    entries.push_back({records.next_change(), Timestamp(Duration(entry.getTime())), principal});
  }
  return entries;
}

// Frames of as many events differ only in numbers, so one is built once and then overwritten.
class EventsFrame {
 public:
  explicit EventsFrame(unsigned count) : sights_(response_.initEvents(count)) {}

  void append(std::string& out, std::uint64_t id, std::span<const EncodedEvent> events) {
    response_.setId(id);
    write_sights(events, sights_);
    std::size_t bytes = 0;
    for (const EncodedEvent& event : events) bytes += event.record.size();
    response_.setRecords(count_of(events));
    response_.setRecordBytes(bytes);
    append_frame(out, message_);
  }

 private:
  capnp::MallocMessageBuilder message_;
  schema::Response::Builder response_ = message_.initRoot<schema::Response>();
  capnp::List<schema::Sight>::Builder sights_;
};

}  // namespace

void RecordWriter::add(ChangeType type, Cause cause, const Object& object) {
  codec::append_record(bytes_, type, cause, Revision{}, object, codec::Extent::Whole);
  ++count_;
}

void RecordWriter::add_encoded(std::string_view record) {
  bytes_.append(record);
  ++count_;
}

std::string_view RecordReader::next() {
  const std::string_view record = rest_.substr(0, take(codec::record_size(rest_)));
  rest_.remove_prefix(record.size());
  return record;
}

Change RecordReader::next_change() {
  return take(codec::to_change(take(codec::decode_record(next())), nullptr));
}

void write(const Failure& failure, schema::Error::Builder out) {
  const Error& error = failure.error;
  out.setCode(static_cast<schema::Code>(error.code));
  out.setMessage(error.message);
  out.setField(error.field);
  if (error.subject) codec::encode(*error.subject, out.initSubject());
  if (error.operation) out.setOperation(static_cast<std::int32_t>(*error.operation));
  out.setNotReady(failure.not_ready);
}

Failure read(schema::Error::Reader in) {
  Failure failure{.not_ready = in.getNotReady()};
  Error& error = failure.error;
  error.code = from_wire(in.getCode(), Code::Unauthenticated, "error.code");
  error.message = view_of(in.getMessage());
  error.field = view_of(in.getField());
  if (in.hasSubject()) error.subject = take(codec::decode(in.getSubject()));
  if (in.getOperation() >= 0) error.operation = in.getOperation();
  return failure;
}

void write(const api::Receipt& receipt, schema::Receipt::Builder out, RecordWriter& records) {
  out.setRevision(number(receipt.revision));
  auto results = out.initResults(count_of(receipt.results));
  for (unsigned i = 0; i < results.size(); ++i) {
    const api::OperationReceipt& result = receipt.results[i];
    auto to = results[i];
    to.setEffect(static_cast<schema::Effect>(result.effect));
    codec::encode(result.key, to.initKey());
    codec::encode(result.uid, to.initUid());
    to.setRevision(number(result.revision));
    to.setEpoch(number(result.epoch));
    to.setHasObject(result.object != nullptr);
    if (result.object) records.add(*result.object);
  }
  for (const Change& change : receipt.changes) records.add(change);
}

api::Receipt read(schema::Receipt::Reader in, RecordReader& records) {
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

void write(const api::Page& page, schema::Page::Builder out, RecordWriter& records) {
  out.setRevision(number(page.revision));
  if (page.next) codec::encode(*page.next, out.initNext());
  for (const ObjectPtr& object : page.objects) records.add(*object);
}

api::Page read(schema::Page::Reader in, RecordReader& records) {
  api::Page page{Revision{in.getRevision()}};
  if (in.hasNext()) page.next = take(codec::decode(in.getNext()));
  while (!records.empty()) page.objects.push_back(records.next_object());
  return page;
}

void write(const Events& events, capnp::List<schema::Sight>::Builder out, RecordWriter& records) {
  write_sights(events, out);
  for (const EncodedEvent& event : events) records.add_encoded(event.record);
}

Events read(capnp::List<schema::Sight>::Reader in, RecordReader& records) {
  Events events;
  events.reserve(in.size());
  for (const auto sight : in) {
    events.push_back({from_wire(sight, api::Sight::Deleted, "events"), records.next()});
  }
  return events;
}

void write(const std::vector<api::Position>& positions, capnp::List<schema::Position>::Builder out,
           RecordWriter& records) {
  for (unsigned i = 0; i < out.size(); ++i) {
    out[i].setInClusterQueue(positions[i].in_cluster_queue);
    out[i].setInLocalQueue(positions[i].in_local_queue);
    records.add(*positions[i].unit);
  }
}

std::vector<api::Position> read(capnp::List<schema::Position>::Reader in, RecordReader& records) {
  std::vector<api::Position> positions;
  for (const auto at : in) {
    positions.push_back({records.next_object(), at.getInClusterQueue(), at.getInLocalQueue()});
  }
  return positions;
}

void write(const api::HistoryPage& page, schema::HistoryPage::Builder out, RecordWriter& records) {
  out.setMore(page.more);
  write_entries(page.entries, out.initEntries(count_of(page.entries)), records);
}

api::HistoryPage read(schema::HistoryPage::Reader in, RecordReader& records) {
  return {read_entries(in.getEntries(), records), in.getMore()};
}

void write(const api::DeletionPage& page, schema::DeletionPage::Builder out,
           RecordWriter& records) {
  out.setFirst(number(page.first));
  out.setNext(number(page.next));
  out.setMore(page.more);
  write_entries(page.entries, out.initEntries(count_of(page.entries)), records);
}

api::DeletionPage read(schema::DeletionPage::Reader in, RecordReader& records) {
  return {read_entries(in.getEntries(), records), Revision{in.getFirst()}, Revision{in.getNext()},
          in.getMore()};
}

void append_response(std::string& out, std::uint64_t id, const Response& response) {
  auto frame = start_frame();
  auto root = frame.initRoot<schema::Response>();
  root.setId(id);
  RecordWriter records;
  write_member(response, root, records);
  root.setRecords(records.count());
  root.setRecordBytes(records.bytes().size());
  append_frame(out, frame);
  out.append(records.bytes());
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
                            read_member(in, RecordReader(records))};
  } catch (const Error& error) {
    return tl::unexpected(error);
  } catch (const kj::Exception& exception) {
    return tl::unexpected(broken_frame(exception));
  }
}

}  // namespace sluice::protocol
