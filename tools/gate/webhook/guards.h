#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/manifests/kind_table.h"

// The rules that keep users from starting or enlarging their jobs, in CEL, made from the table of
// kinds. The API server applies them, so they hold while the gate is away.
namespace sluice::gate::webhook {

struct Variable {
  std::string name;
  std::string expression;
};

struct Guard {
  std::string expression;  // False refuses the write.
  std::string message;
};

std::vector<Variable> guard_variables(const manifests::KindTable& kinds);
std::vector<Guard> guards();

// Whether the request's object is a pod from a template that the gate has held or started.
std::string is_counted_pod(const manifests::KindTable& kinds);

// Whether the request's object names no queue, and is no part of another job.
std::string lacks_queue(const manifests::KindTable& kinds);

// Whether the request's object is a maker with a label that its template has yet to inherit.
std::string template_lacks_label();

}  // namespace sluice::gate::webhook
