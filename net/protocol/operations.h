#pragma once

#include "engine/model/transaction.h"
#include "net/protocol/frame.h"

// A transaction's operations in a frame. Only this folder includes it.
namespace sluice::protocol {

void write_operation(const Operation& operation, schema::Operation::Builder out);
void write_claim(const op::Claim& claim, schema::Claim::Builder out);

// These throw, as frame.h says.
Operation read_operation(schema::Operation::Reader in);
op::Claim read_claim(schema::Claim::Reader in);
Text read_text(capnp::Text::Reader in, const char* field);

}  // namespace sluice::protocol
