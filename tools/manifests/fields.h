#pragma once

#include <span>
#include <string_view>

#include "storage/codec/json/kubernetes_types.h"
#include "tools/manifests/source.h"

// Checks the documents of custom resources, which Kubernetes' own types do not describe.
namespace sluice::manifests {

struct StructType {
  std::string_view name;
  // With spaces between them, each "name" or "name:Type". Without a type any value passes. A type
  // may be "[]Type" or "map[string]Type", and a name that starts with "*" matches by its end.
  std::string_view fields;
};

struct FieldCheck {
  codec::Json pruned;
  codec::FieldFaults faults;
  // Those of `types`, where the document's own definition may have more than they do.
  std::vector<codec::FieldFault> unknown_of_types;
};

// A type that is not among `types` is one of Kubernetes. Unknown fields of `types` are faults if
// `types_are_complete`.
FieldCheck check_fields(const codec::Json& document, std::string_view type,
                        std::span<const StructType> types, bool types_are_complete);

// Does that to a source, which loses its unknown fields and gets the fault or the warnings. The
// status is a server's, so it is not checked.
void check_document(Source& source, std::string_view type, std::span<const StructType> types,
                    bool types_are_complete, codec::UnknownFields unknown_fields);

}  // namespace sluice::manifests
