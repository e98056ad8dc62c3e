#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "net/protocol/frame.h"
#include "net/protocol/requests.h"
#include "net/protocol/responses.h"

// Requests and responses inside their frames. Only this folder includes it. The readers throw, as
// frame.h says.
namespace sluice::protocol {

// The records that will follow a response's frame.
class RecordWriter {
 public:
  void add(const Object& object) { add(ChangeType::Created, Cause::Created, object); }
  void add(const Change& change) { add(change.type, change.cause, *change.object); }
  void add_encoded(std::string_view record);

  unsigned count() const { return count_; }
  const std::string& bytes() const { return bytes_; }

 private:
  void add(ChangeType type, Cause cause, const Object& object);

  unsigned count_ = 0;
  std::string bytes_;
};

// The records that follow a response's frame.
class RecordReader {
 public:
  explicit RecordReader(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  std::string_view next();
  Change next_change();
  ObjectPtr next_object() { return next_change().object; }

 private:
  std::string_view rest_;
};

// ---- In calls.cc: any request or response, as its member of the schema's union.

void write_member(const Request& request, schema::Request::Builder out);
Request read_member(schema::Request::Reader in);
void write_member(const Response& response, schema::Response::Builder out, RecordWriter& records);
Response read_member(schema::Response::Reader in, RecordReader records);

// ---- In requests.cc and responses.cc: those that calls.cc has no table for. Their schema has
// another shape than their type, or they carry records, or they are sent so often that the copy
// which a table costs would show.

void write(const api::Transact& request, schema::Transact::Builder out);
void write(const api::Get& request, schema::Get::Builder out);
void write(const api::ListPage& request, schema::ListPage::Builder out);
void write(const api::Watch& request, schema::Watch::Builder out);
void write(const api::Wait& request, schema::Wait::Builder out);
void write(const api::ClaimNext& request, schema::ClaimNext::Builder out);
void write(const api::Renew& request, schema::Renew::Builder out);
void write(const api::History& request, schema::History::Builder out);
void write(const api::WhatIf& request, schema::WhatIf::Builder out);
void write(const api::Deletions& request, schema::Deletions::Builder out);

api::Transact read(schema::Transact::Reader in);
api::Get read(schema::Get::Reader in);
api::ListPage read(schema::ListPage::Reader in);
api::Watch read(schema::Watch::Reader in);
api::Wait read(schema::Wait::Reader in);
api::ClaimNext read(schema::ClaimNext::Reader in);
api::Renew read(schema::Renew::Reader in);
api::History read(schema::History::Reader in);
api::WhatIf read(schema::WhatIf::Reader in);
api::Deletions read(schema::Deletions::Reader in);

void write(const Failure& failure, schema::Error::Builder out);
void write(const api::Receipt& receipt, schema::Receipt::Builder out, RecordWriter& records);
void write(const api::Page& page, schema::Page::Builder out, RecordWriter& records);
void write(const Events& events, capnp::List<schema::Sight>::Builder out, RecordWriter& records);
void write(const std::vector<api::Position>& positions, capnp::List<schema::Position>::Builder out,
           RecordWriter& records);
void write(const api::HistoryPage& page, schema::HistoryPage::Builder out, RecordWriter& records);
void write(const api::DeletionPage& page, schema::DeletionPage::Builder out, RecordWriter& records);

Failure read(schema::Error::Reader in);
api::Receipt read(schema::Receipt::Reader in, RecordReader& records);
api::Page read(schema::Page::Reader in, RecordReader& records);
Events read(capnp::List<schema::Sight>::Reader in, RecordReader& records);
std::vector<api::Position> read(capnp::List<schema::Position>::Reader in, RecordReader& records);
api::HistoryPage read(schema::HistoryPage::Reader in, RecordReader& records);
api::DeletionPage read(schema::DeletionPage::Reader in, RecordReader& records);

}  // namespace sluice::protocol
