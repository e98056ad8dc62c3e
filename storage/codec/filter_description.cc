// The filter of a list or a watch: its names in model.capnp.

#include "engine/model/filter.h"
#include "storage/codec/describer.h"

namespace sluice::codec {

extern template const Description& description_of<Kind>();
extern template const Description& description_of<LabelSelector>();

SLUICE_ENUM(Field, "Name", "Namespace", "QueueName", "ClusterQueue", "Phase", "InvolvedName",
            "InvolvedNamespace", "InvolvedKind", "InvolvedUid", "InvolvedApiVersion", "EventReason",
            "EventType", "InvolvedResourceVersion", "InvolvedFieldPath", "EventReporter", "Outcome",
            "Owner")

SLUICE_STRUCT(FieldRequirement) {
  d("field", &T::field);
  d("value", &T::value);
  d("negated", &T::negated);
}

SLUICE_STRUCT(Filter) {
  d("kind", &T::kind);
  d("namespace", &T::ns);
  d("queue", &T::queue);
  d("labels", &T::labels);
  d("fields", &T::fields);
}

template const Description& description_of<Filter>();

}  // namespace sluice::codec
