#pragma once

#include <cstdint>
#include <optional>

#include "engine/model/transaction.h"
#include "net/kube/call.h"

// Request bodies, and the options that come with a write.
namespace sluice::kube {

enum class BodyType : std::uint8_t {
  Json,
  Yaml,
  Protobuf,
  MergePatch,
  JsonPatch,
  StrategicPatch,
  ApplyPatch,
};

// By the Content-Type. Empty if the method or the resource does not take that type.
std::optional<BodyType> body_type(const http::Message& request, const Resource& resource);
// For the refusal.
std::string accepted_body_types(std::string_view method, const Resource& resource);

Result<codec::Json> read_body(const Request& request, BodyType type);
Result<std::vector<codec::Json>> read_documents(std::string_view text);  // JSON or YAML.

// From the `uid` and `resourceVersion` of an object's metadata, or of a deletion's preconditions.
Result<Precondition> read_precondition(const codec::Json& holder);

Result<bool> read_dry_run(const Request& request);

struct DeleteOptions {
  Precondition precondition;
  bool dry_run = false;
  // What propagationPolicy asks of the garbage collector: its finalizer, or empty for Background.
  // Absent without a policy, and outside a cluster, where nothing would take a finalizer off.
  std::optional<std::string_view> collector_finalizer;
};

inline constexpr std::string_view orphan_finalizer = "orphan";
inline constexpr std::string_view foreground_finalizer = "foregroundDeletion";

// From the query and the body, which may be empty.
Result<DeleteOptions> read_delete_options(const Request& request, BodyType type, Audience audience);

}  // namespace sluice::kube
