#include "engine/model/foresight.h"

namespace sluice {

Operation application_of(const Box<Definition>& definition, bool keep_suspension) {
  const Key& key = definition->key;
  // A name that is yet to be generated can only be new.
  if (key.name.empty())
    return {key, op::Create{.definition = definition, .create_namespace = true}};
  return {key, op::Apply{.definition = definition,
                         .create_namespace = true,
                         .keep_suspension = keep_suspension}};
}

std::vector<Transaction> applications_of(const std::vector<Manifest>& files) {
  std::vector<Transaction> transactions;
  for (const Manifest& file : files) {
    std::vector<Operation>& operations = transactions.emplace_back().operations;
    for (const Box<Definition>& definition : file) operations.push_back(application_of(definition));
  }
  return transactions;
}

}  // namespace sluice
