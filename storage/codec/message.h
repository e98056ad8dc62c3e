#pragma once

#include "engine/model/error.h"
#include "engine/model/filter.h"
#include "engine/model/object.h"
#include "storage/codec/model.capnp.h"

// The model as parts of larger Cap'n Proto messages. Any thread may call these.
namespace sluice::codec {

// Each requires a builder that was just initialised.
void encode(const Key& key, schema::Key::Builder out);
void encode(const Uid& uid, schema::Uid::Builder out);
void encode(const Definition& definition, schema::Definition::Builder out);
void encode(const Status& status, schema::Status::Builder out);
void encode(const FieldManager& manager, schema::FieldManager::Builder out);
void encode(const Condition& condition, schema::Condition::Builder out);
void encode(const Admission& admission, schema::Admission::Builder out);
void encode(const CheckState& state, schema::CheckState::Builder out);
void encode(const ReclaimablePods& pods, schema::ReclaimablePods::Builder out);
void encode(const Claim& claim, schema::Claim::Builder out);
void encode(const Filter& filter, schema::Filter::Builder out);

// None throws. Each refuses as Malformed, with the field's path: bad pointers, unknown enumerants
// and union members, a spec of another kind, text that is not UTF-8, times outside the years 1 to
// 9999, durations outside 0 to 100 years, and a map with a name twice. Maps come back sorted. The
// caller sets the message's traversal limit; everything is read once.
Result<Key> decode(schema::Key::Reader in);
Result<Uid> decode(schema::Uid::Reader in);
Result<Definition> decode(schema::Definition::Reader in);
// `none` gives the kind's empty status; another kind's is refused.
Result<Status> decode(schema::Status::Reader in, Kind kind);
Result<FieldManager> decode(schema::FieldManager::Reader in);
Result<Condition> decode(schema::Condition::Reader in);
Result<Admission> decode(schema::Admission::Reader in);
Result<CheckState> decode(schema::CheckState::Reader in);
Result<ReclaimablePods> decode(schema::ReclaimablePods::Reader in);
Result<Claim> decode(schema::Claim::Reader in);
Result<Filter> decode(schema::Filter::Reader in);

}  // namespace sluice::codec
