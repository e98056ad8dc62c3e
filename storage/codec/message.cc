#include "storage/codec/message.h"

#include <fmt/core.h>

#include "engine/model/syntax.h"
#include "storage/codec/object_layout.h"
#include "storage/codec/writer.h"

namespace sluice::codec {
namespace {

void read_status(Decoding& decoding, schema::Status::Reader in, std::optional<Kind> kind,
                 Status& status) {
  decoding.read_struct(layout_of<Status, schema::Status>(), in, &status);
  if (!kind || status.index() == traits_of(*kind).status_index) return;
  if (!std::holds_alternative<std::monostate>(status)) {
    Decoding::refuse(fmt::format("has a status that no {} has", noun(*kind)));
  }
  status = default_status(*kind);
}

template <class Model, class Read>
Result<Model> decode_with(Decoding::Source source, Read read) {
  Result<Model> result;
  Decoding decoding(source);
  SLUICE_TRY(decoding.guard(Code::Malformed, [&] { read(decoding, *result); }));
  return result;
}

template <class Model, class Reader>
Result<Model> decode_plain(Reader in) {
  return decode_with<Model>(Decoding::Source::Client, [&](Decoding& decoding, Model& value) {
    decoding.read_struct(layout_of<Model, typename Reader::Reads>(), in, &value);
  });
}

void fill(capnp::Text::Builder room, std::string_view text) {
  text.copy(room.begin(), text.size());
}

template <class Model, class Builder>
void encode_plain(const Model& value, Builder out) {
  write_struct(layout_of<Model, typename Builder::Builds>(), &value, capnp::toAny(out));
}

}  // namespace

void read_definition(Decoding& decoding, schema::Definition::Reader in, Definition& definition) {
  decoding.read_struct(layout_of<Definition, schema::Definition>(), in, &definition);
  const Kind kind = definition.key.kind;
  if (!in.hasSpec()) definition.spec = default_spec(kind);
  if (definition.spec.index() != traits_of(kind).spec_index) {
    Decoding::refuse(fmt::format("has a spec that no {} has", noun(kind)));
  }
}

void read_object(Decoding& decoding, schema::Object::Reader in, std::optional<Kind> kind,
                 Object& object) {
  object.revision = Revision{in.getRevision()};
  object.defined_at = Revision{in.getDefinedAt()};
  object.edited_at = Revision{in.getEditedAt()};
  if (in.hasDefinition()) {
    read_definition(decoding, in.getDefinition(), object.definition.edit());
    kind = object.kind();
  }
  read_status(decoding, in.getStatus(), kind, object.status);
  for (const auto manager : in.getStatusManagers()) {
    decoding.read_struct(layout_of<FieldManager, schema::FieldManager>(), manager,
                         &object.status_managers.push_back({}));
  }
}

// Every reply has these two, and they are smaller than the cost of copying a struct in.
void encode(const Key& key, schema::Key::Builder out) {
  out.setKind(static_cast<schema::Kind>(key.kind));
  if (!key.ns.empty()) fill(out.initNamespace(static_cast<unsigned>(key.ns.size())), key.ns);
  if (!key.name.empty()) fill(out.initName(static_cast<unsigned>(key.name.size())), key.name);
}
void encode(const Uid& uid, schema::Uid::Builder out) {
  out.setHigh(uid.high);
  out.setLow(uid.low);
}

void encode(const Definition& definition, schema::Definition::Builder out) {
  encode_plain(definition, out);
}
void encode(const Status& status, schema::Status::Builder out) { encode_plain(status, out); }
void encode(const FieldManager& manager, schema::FieldManager::Builder out) {
  encode_plain(manager, out);
}
void encode(const Condition& condition, schema::Condition::Builder out) {
  encode_plain(condition, out);
}
void encode(const Admission& admission, schema::Admission::Builder out) {
  encode_plain(admission, out);
}
void encode(const CheckState& state, schema::CheckState::Builder out) { encode_plain(state, out); }
void encode(const ReclaimablePods& pods, schema::ReclaimablePods::Builder out) {
  encode_plain(pods, out);
}
void encode(const Claim& claim, schema::Claim::Builder out) { encode_plain(claim, out); }
void encode(const Filter& filter, schema::Filter::Builder out) { encode_plain(filter, out); }

Result<Key> decode(schema::Key::Reader in) { return decode_plain<Key>(in); }
Result<Uid> decode(schema::Uid::Reader in) { return Uid{in.getHigh(), in.getLow()}; }
Result<FieldManager> decode(schema::FieldManager::Reader in) {
  return decode_plain<FieldManager>(in);
}
Result<Condition> decode(schema::Condition::Reader in) { return decode_plain<Condition>(in); }
Result<Admission> decode(schema::Admission::Reader in) { return decode_plain<Admission>(in); }
Result<CheckState> decode(schema::CheckState::Reader in) { return decode_plain<CheckState>(in); }
Result<ReclaimablePods> decode(schema::ReclaimablePods::Reader in) {
  return decode_plain<ReclaimablePods>(in);
}
Result<Claim> decode(schema::Claim::Reader in) { return decode_plain<Claim>(in); }
Result<Filter> decode(schema::Filter::Reader in) { return decode_plain<Filter>(in); }

Result<Definition> decode(schema::Definition::Reader in) {
  return decode_with<Definition>(Decoding::Source::Client, [&](Decoding& decoding, auto& value) {
    read_definition(decoding, in, value);
  });
}

Result<Status> decode(schema::Status::Reader in, Kind kind) {
  return decode_with<Status>(Decoding::Source::Client, [&](Decoding& decoding, auto& value) {
    read_status(decoding, in, kind, value);
  });
}

}  // namespace sluice::codec
