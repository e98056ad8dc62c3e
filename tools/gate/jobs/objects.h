#pragma once

#include <optional>
#include <string_view>

#include "engine/model/time.h"
#include "storage/codec/json/value.h"
#include "tools/manifests/kind_table.h"

// Reading and editing the cluster's jobs and pods.
namespace sluice::gate {

const Text& label_of(const codec::Json& object, std::string_view key);  // Empty if absent.
const Text& annotation_of(const codec::Json& object, std::string_view key);
void put_label(codec::Json& object, std::string_view key, const Text& value);
void put_annotation(codec::Json& object, std::string_view key, const Text& value);
void drop_annotation(codec::Json& object, std::string_view key);

bool is_being_deleted(const codec::Json& object);
bool is_suspended_job(const manifests::KindRow& kind, const codec::Json& job);
const codec::Json& controller_of(const codec::Json& object);  // An owner reference, or null.
const Text& group_name_of(const codec::Json& pod);

bool has_pod_finalizer(const codec::Json& pod);
void add_pod_finalizer(codec::Json& pod);

// Of a pod or a template.
bool has_gate(const codec::Json& pod);
void add_gate(codec::Json& pod);
void remove_gate(codec::Json& pod);

bool has_final_phase(const codec::Json& pod);
// When a deleted pod stops counting although it has not ended, since its node must be dead.
std::optional<Timestamp> given_up_at(const codec::Json& pod);
// Whether it runs, or could without a further step of the gate.
bool is_live(const codec::Json& pod, Timestamp now);

// The JSON merge patch (RFC 7386) that turns one object into the other.
codec::Json merge_patch_between(const codec::Json& before, const codec::Json& after);

}  // namespace sluice::gate
