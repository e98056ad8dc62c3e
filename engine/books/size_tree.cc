#include "engine/books/size_tree.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "engine/books/mix.h"
#include "engine/model/check.h"

namespace sluice {

struct SizeTree::Node {
  using Ptr = std::unique_ptr<Node>;

  Ptr left;
  Ptr right;
  QueueOrder order;
  QueueOrder first_below;
  bool exact = false;
  bool uniform = false;     // Every entry below is this one's twin.
  std::uint32_t count = 0;  // Of its subtree.
  std::uint64_t ruled_out_at = 0;
  std::uint64_t subtree_ruled_out_at = 0;
  absl::InlinedVector<Amount, 6> amounts;  // Its own sizes, then the least of its subtree.

  std::span<const Amount> sizes() const { return {amounts.data(), amounts.size() / 2}; }
  std::span<Amount> least() { return {amounts.data() + amounts.size() / 2, amounts.size() / 2}; }
  std::uint64_t rank() const { return mix(number(order.position)); }

  bool is_twin_of(const Node& other) const {
    return exact && other.exact && order.priority == other.order.priority &&
           std::ranges::equal(sizes(), other.sizes());
  }

  void lower_least_to(std::span<const Amount> others) {
    std::ranges::transform(least(), others, least().begin(),
                           [](Amount a, Amount b) { return std::min(a, b); });
  }

  void summarize() {
    std::ranges::copy(sizes(), least().begin());
    first_below = left ? left->first_below : order;
    uniform = exact;
    count = 1;
    subtree_ruled_out_at = 0;
    for (Node* child : {left.get(), right.get()}) {
      if (child == nullptr) continue;
      count += child->count;
      lower_least_to(child->least());
      uniform = uniform && child->uniform && is_twin_of(*child);
    }
  }

  // As summarize() once `added` is below it, without a look at its children.
  void take_in(const Node& added) {
    lower_least_to(added.sizes());
    first_below = std::min(first_below, added.order);
    uniform = uniform && is_twin_of(added);
    ++count;
    subtree_ruled_out_at = 0;
  }

  static bool might_have(Node* top, Test test, std::uint64_t epoch, int& looks_left) {
    if (top == nullptr || top->subtree_ruled_out_at == epoch) return false;
    if (!test(top->least(), top->first_below)) return false;
    return top->uniform || --looks_left < 0 || test(top->sizes(), top->order) ||
           might_have(top->left.get(), test, epoch, looks_left) ||
           might_have(top->right.get(), test, epoch, looks_left);
  }

  // Lifts the child on side `up` above `top`.
  static void rotate(Ptr& top, Ptr Node::*up, Ptr Node::*down) {
    Ptr lifted = std::move((*top).*up);
    (*top).*up = std::move((*lifted).*down);
    top->summarize();
    (*lifted).*down = std::move(top);
    top = std::move(lifted);
    top->summarize();
  }

  static void insert(Ptr& top, Ptr node) {
    if (!top) {
      top = std::move(node);
      return top->summarize();
    }
    top->take_in(*node);
    if (node->order < top->order) {
      insert(top->left, std::move(node));
      if (top->left->rank() > top->rank()) rotate(top, &Node::left, &Node::right);
    } else {
      insert(top->right, std::move(node));
      if (top->right->rank() > top->rank()) rotate(top, &Node::right, &Node::left);
    }
  }

  static Ptr join(Ptr before, Ptr after) {
    if (!before) return after;
    if (!after) return before;
    if (before->rank() > after->rank()) {
      before->right = join(std::move(before->right), std::move(after));
      before->summarize();
      return before;
    }
    after->left = join(std::move(before), std::move(after->left));
    after->summarize();
    return after;
  }

  static void erase(Ptr& top, QueueOrder doomed) {
    SLUICE_CHECK(top != nullptr);
    if (top->order == doomed) {
      top = join(std::move(top->left), std::move(top->right));
      return;
    }
    erase(doomed < top->order ? top->left : top->right, doomed);
    top->summarize();
  }
};

class SizeTree::Search {
 public:
  Search(Probe& probe, std::uint64_t epoch, Budget& budget)
      : probe_(probe), epoch_(epoch), budget_(budget) {}

  // True if the search is over, with a finding or for want of budget.
  bool ends_in(Node* node) {
    if (node == nullptr || node->subtree_ruled_out_at == epoch_) return false;
    const bool hopeless =
        (node->uniform && has_failed_twin(*node)) || !might_act(node->least(), node->first_below);
    if (!hopeless && (ends_in(node->left.get()) || ends_at(*node) || ends_in(node->right.get()))) {
      return true;
    }
    node->subtree_ruled_out_at = epoch_;
    budget_.spend(Budget::Work::Node);
    return false;
  }

  const Finding& finding() const { return finding_; }

 private:
  static constexpr std::size_t failures_remembered = 8;

  bool ends_at(Node& node) {
    if (node.ruled_out_at == epoch_) return false;
    if (!has_failed_twin(node) && might_act(node.sizes(), node.order)) {
      if (probe_.acts(node.order)) {
        finding_.order = node.order;
        return true;
      }
      budget_.spend(Budget::Work::Judgement);
      if (probe_.ignores_arrival()) {
        if (failures_.size() == failures_remembered) failures_.erase(failures_.begin());
        failures_.push_back(&node);
      }
    }
    node.ruled_out_at = epoch_;
    finding_.unfinished = budget_.is_spent();
    return finding_.unfinished;
  }

  // On the way down a deep backlog, most subtrees fail for the reason that the last one did.
  bool might_act(std::span<const Amount> sizes, QueueOrder order) {
    if (too_late_ && order >= *too_late_ &&
        std::ranges::equal(sizes, too_large_, std::greater_equal())) {
      return false;
    }
    if (probe_.might_act(sizes, order)) return true;
    too_large_ = sizes;
    too_late_ = order;
    return false;
  }

  bool has_failed_twin(const Node& node) const {
    return std::ranges::any_of(failures_,
                               [&](const Node* failed) { return node.is_twin_of(*failed); });
  }

  Probe& probe_;
  std::uint64_t epoch_;
  Budget& budget_;
  absl::InlinedVector<const Node*, failures_remembered> failures_;
  std::span<const Amount> too_large_;  // With the next, what the probe has last ruled out.
  std::optional<QueueOrder> too_late_;
  Finding finding_;
};

SizeTree::SizeTree() = default;
SizeTree::~SizeTree() = default;

bool SizeTree::is_ruled_out(std::uint64_t epoch) const {
  return empty() || root_->subtree_ruled_out_at == epoch;
}

std::size_t SizeTree::size() const { return root_ ? root_->count : 0; }

std::size_t SizeTree::count_before(QueueOrder order) const {
  std::size_t before = 0;
  for (const Node* node = root_.get(); node != nullptr;) {
    const bool is_before = node->order < order;
    if (is_before) before += 1 + (node->left ? node->left->count : 0);
    node = (is_before ? node->right : node->left).get();
  }
  return before;
}

std::span<const Amount> SizeTree::least() const { return root_->least(); }

void SizeTree::insert(const Entry& entry) {
  auto node = std::make_unique<Node>();
  node->order = entry.order;
  node->exact = entry.exact;
  node->amounts.resize(2 * entry.sizes.size());
  std::ranges::copy(entry.sizes, node->amounts.begin());
  Node::insert(root_, std::move(node));
}

void SizeTree::erase(QueueOrder order) { Node::erase(root_, order); }

SizeTree::Finding SizeTree::first(Probe& probe, std::uint64_t epoch, Budget& budget) {
  Search search(probe, epoch, budget);
  search.ends_in(root_.get());
  return search.finding();
}

bool SizeTree::might_have(Test test, std::uint64_t epoch) const {
  int looks_left = 64;
  return Node::might_have(root_.get(), test, epoch, looks_left);
}

}  // namespace sluice
