#pragma once

#include <optional>

#include "engine/books/objects.h"
#include "engine/books/queue_books.h"

// What follows from a cluster queue and the objects that it names.
namespace sluice {

// A reason with its message, as a condition carries them.
struct Why {
  Text reason;
  Text message;
};

// Empty if the queue can admit. Requires that its object exists.
std::optional<Why> why_inactive(const ClusterQueueBook& queue, const Objects& objects);
bool selects_namespace(const ClusterQueueBook& queue, const Text& ns, const Objects& objects);
// Whether a cluster queue's spec names that flavor or admission check.
bool refers_to(const ClusterQueueSpec& spec, const Key& key);

}  // namespace sluice
