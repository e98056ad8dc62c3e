#include "storage/codec/unit_peek.h"

#include <capnp/serialize.h>

#include "engine/model/reasons.h"
#include "engine/model/unit.h"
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
    // A string's own memory is aligned well enough.
    capnp::FlatArrayMessageReader message(
        {reinterpret_cast<const capnp::word*>(record.data()), record.size() / sizeof(capnp::word)});
    const auto object = message.getRoot<schema::Record>().getObject();
    peek.owner = view(object.getDefinition().getMetadata().getOwner());
    if (const auto spec = object.getDefinition().getSpec(); spec.isUnit()) {
      peek.queue_name = view(spec.getUnit().getQueueName());
    }
    if (!object.getStatus().isUnit()) return;
    for (const auto each : object.getStatus().getUnit().getConditions()) {
      if (each.getStatus() != schema::Truth::IS_TRUE ||
          view(each.getType()) != condition::finished) {
        continue;
      }
      peek.outcome =
          view(each.getReason()) == reason::succeeded ? outcome::succeeded : outcome::failed;
    }
  }));
  return peek;
}

}  // namespace sluice::codec
