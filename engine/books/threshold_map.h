#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "engine/books/mix.h"
#include "engine/books/treap.h"
#include "engine/quota/tree.h"

namespace sluice {

// Values by a threshold, for finding the one of the lowest `rank` among those whose threshold is
// met. It is a treap in which every node knows the lowest rank below it.
template <class Value>
class ThresholdMap {
 public:
  using Key = std::pair<Load, std::uint64_t>;  // A threshold, and a number that no other key has.

  bool empty() const { return root_ == nullptr; }

  void insert(const Key& key, const Value& value) {
    auto node = std::make_unique<Node>(Node{.key = key, .value = value});
    node->summarize();
    auto [before, after] = split(std::move(root_), key);
    root_ = join_treaps(join_treaps(std::move(before), std::move(node)), std::move(after));
  }

  void erase(const Key& key) { erase(root_, key); }

  // That of the lowest key. Requires one.
  const Value& front() const {
    const Node* node = root_.get();
    while (node->left) node = node->left.get();
    return node->value;
  }

  // Among those whose threshold is at most `signal`. Null if there is none.
  const Value* lowest_met(Load signal) const {
    const Value* lowest = nullptr;
    for (const Node* node = root_.get(); node != nullptr;) {
      const bool is_met = node->key.first <= signal;
      if (is_met) lowest = lower(lower(lowest, &node->value), lowest_in(node->left));
      node = (is_met ? node->right : node->left).get();
    }
    return lowest;
  }

  // Null counts as the highest.
  static const Value* lower(const Value* a, const Value* b) {
    return a == nullptr || (b != nullptr && b->rank < a->rank) ? b : a;
  }

 private:
  struct Node;
  using Ptr = std::unique_ptr<Node>;

  struct Node {
    Key key;
    Value value;
    const Value* lowest = nullptr;
    Ptr left;
    Ptr right;

    std::uint64_t rank() const { return mix(key.second); }
    void summarize() { lowest = lower(lower(&value, lowest_in(left)), lowest_in(right)); }
  };

  static const Value* lowest_in(const Ptr& top) { return top ? top->lowest : nullptr; }

  // Those before the key, and the others.
  static std::pair<Ptr, Ptr> split(Ptr top, const Key& key) {
    if (!top) return {};
    if (top->key < key) {
      auto [before, after] = split(std::move(top->right), key);
      top->right = std::move(before);
      top->summarize();
      return {std::move(top), std::move(after)};
    }
    auto [before, after] = split(std::move(top->left), key);
    top->left = std::move(after);
    top->summarize();
    return {std::move(before), std::move(top)};
  }

  static void erase(Ptr& top, const Key& key) {
    if (top->key == key) {
      top = join_treaps(std::move(top->left), std::move(top->right));
      return;
    }
    erase(key < top->key ? top->left : top->right, key);
    top->summarize();
  }

  Ptr root_;
};

}  // namespace sluice
