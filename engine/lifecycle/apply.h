#pragma once

#include <string>

#include "engine/lifecycle/writes.h"

namespace sluice {

// op::Apply on an object that exists. It is refused where it would succeed and something be lost:
// on what is being deleted, on the unit of another kind of job, and with new work for a finished
// unit.
Written apply_to(Draft& draft, const ObjectPtr& before, const op::Apply& apply);

// Whether a write was refused because its object, or that one's namespace, is being deleted.
bool is_due_to_deletion(const Error& refusal);

// What a unit was made from, for messages: "Workload", "PyTorchJob of kubeflow.org".
std::string origin_of(const Definition& unit);

std::string finished_notice(const Key& unit);  // That it will not run again, and what would.

}  // namespace sluice
