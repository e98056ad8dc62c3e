#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/model/change.h"
#include "engine/model/filter.h"

namespace sluice::service {

struct Subscriber;

// Finds the subscribers whose filter may match a change, at a cost that does not grow with those
// who want another kind, namespace, name or queue.
class SubscriberIndex {
 public:
  void add(const Filter& filter, Subscriber* subscriber);
  void remove(const Filter& filter, Subscriber* subscriber);
  bool empty() const { return buckets_.empty(); }

  // Appends the candidates, each once. Their filters still have to be tried.
  void find(const Change& change, std::vector<Subscriber*>& found) const;

 private:
  // Which parts of an object a filter pins down.
  struct Shape {
    bool kind = false;
    bool ns = false;
    std::optional<Field> field;

    bool operator==(const Shape&) const = default;
  };
  struct ShapeInUse {
    Shape shape;
    std::size_t subscribers = 0;
  };
  struct Route {
    Shape shape;
    std::size_t hash = 0;
  };

  static Route route_of(const Filter& filter);
  static std::size_t hash_of(const Shape& shape, Kind kind, std::string_view ns,
                             std::string_view value);

  std::vector<ShapeInUse> shapes_;
  std::unordered_map<std::size_t, std::vector<Subscriber*>> buckets_;
};

}  // namespace sluice::service
