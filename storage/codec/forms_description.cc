// Records and decimals as forms.h has them: their names in model.capnp.

#include "storage/codec/describer.h"
#include "storage/codec/forms.h"

namespace sluice::codec {

extern template const Description& description_of<Definition>();
extern template const Description& description_of<FieldManager>();
extern template const Description& description_of<Key>();
extern template const Description& description_of<Status>();
extern template const Description& description_of<Uid>();

SLUICE_STRUCT(DecimalForm) {
  d("units", &T::units);
  d("nanos", &T::nanos);
  d("high", &T::high);
}

SLUICE_STRUCT(ObjectForm) {
  d("revision", &T::revision);
  d("definedAt", &T::defined_at);
  d("editedAt", &T::edited_at);
  d("status", &T::status);
  d("statusManagers", &T::status_managers);
  d("definition", &T::definition);
}

template <class Enum>
void name_values_up_to(Enum last, Description& type) {
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    type.names.push_back(to_string(static_cast<Enum>(value)));
  }
}
void describe(Describer<ChangeType> d) { name_values_up_to(ChangeType::Deleted, d.type); }
void describe(Describer<Cause> d) { name_values_up_to(last_cause, d.type); }

SLUICE_STRUCT(RecordForm) {
  d("type", &T::type);
  d("cause", &T::cause);
  d("key", &T::key);
  d("uid", &T::uid);
  d("createdAt", &T::created_at);
  d("previous", &T::previous);
  d("object", &T::object);
  d("isFollowUp", &T::is_follow_up);
}

template const Description& description_of<DecimalForm>();
template const Description& description_of<RecordForm>();

}  // namespace sluice::codec
