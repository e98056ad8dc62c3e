#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/model/change.h"
#include "engine/model/filter.h"

namespace sluice::service {

struct Subscriber;

// Finds the subscribers whose filter may match a change, at a cost that does not grow with those
// who want another kind, namespace, name, queue or label.
//
// It is a tree. A filter's path starts with its scope: the kind, namespace and field that it
// demands. Each label that it demands is a further step, so `app=x,job=1` and `app=x,job=2` part at
// the second, and `job in (1,2)` has two paths. A search takes the steps that the object's own
// labels allow. Steps are told apart by their hashes alone, since a collision only adds candidates.
class SubscriberIndex {
 public:
  // Its filter must not change in between.
  void add(Subscriber& subscriber);
  void remove(Subscriber& subscriber);
  bool empty() const { return root_.children.empty(); }

  // Appends the candidates, each once. Their filters still have to be tried.
  void find(const Change& change, std::vector<Subscriber*>& found);

 private:
  // Which parts of an object a filter's scope pins down.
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
  using Step = std::vector<std::size_t>;  // The hashes of its alternatives, each once.
  struct Route {
    Shape shape;
    std::vector<Step> steps;
  };
  struct Node {
    std::vector<Subscriber*> subscribers;  // Those whose path ends here.
    std::unordered_map<std::size_t, std::unique_ptr<Node>> children;
  };

  static Route route_of(const Filter& filter);
  static std::vector<Step> steps_of(const LabelSelector& selector);
  static std::size_t hash_of(const Shape& shape, Kind kind, std::string_view ns,
                             std::string_view value);
  static void add_below(Node& node, std::span<const Step> steps, Subscriber& subscriber);
  static void remove_below(Node& node, std::span<const Step> steps, Subscriber& subscriber);
  void find_below(const Node& parent, std::size_t step, const Object& object,
                  std::vector<Subscriber*>& found) const;

  std::vector<ShapeInUse> shapes_;
  Node root_;
  std::uint64_t searches_ = 0;
};

}  // namespace sluice::service
