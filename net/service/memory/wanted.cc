#include "net/service/memory/wanted.h"

#include "engine/validation/validation.h"

namespace sluice::service {

void add_wanted(const Transaction& transaction, std::vector<Wanted>& wanted, bool only_whole) {
  for (const Operation& operation : transaction.operations) {
    if (operation.key.kind != Kind::Unit) continue;
    // These two compare the large fields with new ones.
    const bool whole = std::holds_alternative<op::Apply>(operation.action) ||
                       std::holds_alternative<op::Update>(operation.action);
    if (only_whole && !whole) continue;
    if (!operation.key.name.empty()) wanted.push_back({operation.key, whole});
    if (only_whole) continue;
    for (const Text& name : other_units_named_by(operation)) {
      wanted.push_back({{Kind::Unit, operation.key.ns, name}});
    }
  }
}

std::size_t size_of_request(const Transaction& transaction) {
  std::size_t bytes = transaction.operations.size() * sizeof(Operation);
  Object carried;
  for (const Operation& operation : transaction.operations) {
    std::visit(
        [&](const auto& action) {
          if constexpr (requires { action.definition; }) {
            carried.definition = action.definition;
            bytes += size_in_bytes(carried);
          } else if constexpr (requires { action.result; }) {
            bytes += action.result.size();
          }
        },
        operation.action);
  }
  return bytes;
}

}  // namespace sluice::service
