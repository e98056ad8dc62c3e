#include "engine/model/transaction.h"

namespace sluice {

Operation::Operation(Key target, Action what, Precondition only_if)
    : key(std::move(target)), action(std::move(what)), precondition(only_if) {}
Operation::Operation() = default;
Operation::Operation(const Operation& other) = default;
Operation::Operation(Operation&& other) noexcept = default;
Operation& Operation::operator=(const Operation& other) = default;
Operation& Operation::operator=(Operation&& other) noexcept = default;
Operation::~Operation() = default;

}  // namespace sluice
