#include "engine/model/foresight.h"

namespace sluice {

Operation application_of(const Box<Definition>& definition) {
  const Key& key = definition->key;
  // A name that is yet to be generated can only be new.
  if (key.name.empty())
    return {key, op::Create{.definition = definition, .create_namespace = true}};
  return {key, op::Apply{.definition = definition, .create_namespace = true}};
}

}  // namespace sluice
