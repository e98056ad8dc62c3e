#pragma once

#include <absl/container/btree_map.h>

#include "engine/books/books.h"

namespace sluice {

// Sets of objects that are each to be looked at once, one at a time. It keeps only a place in
// each set, so that asking for a sweep of a million units costs no more than one of ten.
class Sweeps {
 public:
  // Each starts that sweep from its beginning.
  void add_kind(Kind kind);  // It may leave out finished units.
  void add_finished();
  void add_namespace(const Text& ns);
  void add_object(const Key& key);
  void add_local_queues(const ClusterQueueBook& queue);
  void add_ready(const LocalQueueBook& queue);
  void add_others(const LocalQueueBook& queue);
  void add_reserved(const ClusterQueueBook& queue);

  bool empty() const { return sweeps_.empty(); }
  bool has_units_of(const ClusterQueueBook& queue) const;
  // Null when all are done. An object that moves within its set may be missed, but then it has
  // changed, and is looked at for that.
  const Object* next(Books& books);

 private:
  enum class Set : std::uint8_t {
    Kind,
    Finished,
    Namespace,
    Object,
    LocalQueues,
    Reserved,
    Others,
    Ready
  };
  struct Place {
    Key from;
    QueueOrder after;
  };

  static const Object* next_in(Books& books, Set set, const Key& of, Place& place);

  absl::btree_map<std::pair<Set, Key>, Place> sweeps_;
};

}  // namespace sluice
