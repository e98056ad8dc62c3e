#pragma once

#include "engine/model/object.h"
#include "storage/codec/decoding.h"
#include "storage/codec/model.capnp.h"

// What records and messages share. The readers throw, and run under Decoding::guard.
namespace sluice::codec {

void read_definition(Decoding& decoding, schema::Definition::Reader in, Definition& definition);
// `kind` counts only if there is no definition.
void read_object(Decoding& decoding, schema::Object::Reader in, std::optional<Kind> kind,
                 Object& object);

}  // namespace sluice::codec
