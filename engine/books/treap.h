#pragma once

#include <memory>
#include <utility>

namespace sluice {

// Joins two treaps, where every key of the first is below those of the second. A Node has the
// members `left` and `right`, a `rank()`, and `summarize()` for after its children have changed.
template <class Node>
std::unique_ptr<Node> join_treaps(std::unique_ptr<Node> before, std::unique_ptr<Node> after) {
  if (!before) return after;
  if (!after) return before;
  if (before->rank() > after->rank()) {
    before->right = join_treaps(std::move(before->right), std::move(after));
    before->summarize();
    return before;
  }
  after->left = join_treaps(std::move(before), std::move(after->left));
  after->summarize();
  return after;
}

}  // namespace sluice
