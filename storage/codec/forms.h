#pragma once

#include <cstdint>

#include "engine/model/change.h"

// The structs of model.capnp that the model has in another shape, as they are written.
namespace sluice::codec {

struct DecimalForm {
  std::uint64_t units = 0;
  std::int64_t high = 0;
  std::int32_t nanos = 0;
};

struct ObjectForm {
  const Definition* definition = nullptr;
  const Status* status = nullptr;
  const List<FieldManager>* status_managers = nullptr;
  Revision revision{};
  Revision defined_at{};
  Revision edited_at{};
};

struct RecordForm {
  ChangeType type = ChangeType::Created;
  Cause cause = Cause::Created;
  const Key* key = nullptr;
  Uid uid;
  Revision created_at{};
  Revision previous{};
  ObjectForm object;
  bool is_follow_up = false;
};

}  // namespace sluice::codec
