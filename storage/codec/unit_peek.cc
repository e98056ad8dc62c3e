#include "storage/codec/unit_peek.h"

#include <capnp/serialize.h>

#include "storage/codec/decoding.h"
#include "storage/codec/model.capnp.h"

namespace sluice::codec {

Result<UnitPeek> peek_unit(const std::string& record) {
  const auto view = [](capnp::Text::Reader text) {
    return std::string_view(text.begin(), text.size());
  };
  UnitPeek peek;
  Decoding decoding(Decoding::Source::Server);
  SLUICE_TRY(decoding.guard(Code::Damaged, [&] {
    const std::size_t words = record.size() / sizeof(capnp::word);
    // A string's own memory is aligned well enough.
    capnp::FlatArrayMessageReader message(
        {reinterpret_cast<const capnp::word*>(record.data()), words},
        {.traversalLimitInWords = 2 * words});
    const auto object = message.getRoot<schema::Record>().getObject();
    const auto status = object.getStatus();
    if (object.hasDefinition()) {
      const auto definition = object.getDefinition();
      const auto spec = definition.getSpec();
      peek.owner = view(definition.getMetadata().getOwner());
      if (spec.isUnit()) peek.queue_name = view(spec.getUnit().getQueueName());
    }
    if (!status.isUnit()) return;
    const auto unit = status.getUnit();
    if (const auto undeleted = unit.getProgress().getUndeletedAt(); undeleted.isValue()) {
      peek.status.progress.edit().undeleted_at = Timestamp(Duration(undeleted.getValue()));
    }
    const auto conditions = unit.getConditions();
    peek.status.conditions.reserve(conditions.size());
    for (const auto each : conditions) {
      if (each.getStatus() > schema::Truth::UNKNOWN) Decoding::refuse("has an unknown status");
      peek.status.conditions.push_back(
          {.type = view(each.getType()),
           .status = static_cast<Truth>(each.getStatus()),
           .reason = view(each.getReason()),
           .last_transition_time = Timestamp(Duration(each.getLastTransitionTime()))});
    }
  }));
  return peek;
}

}  // namespace sluice::codec
