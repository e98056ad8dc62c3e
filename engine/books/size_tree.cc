#include "engine/books/size_tree.h"

#include <algorithm>
#include <array>
#include <optional>

#include "engine/books/mix.h"
#include "engine/books/treap.h"
#include "engine/model/check.h"

namespace sluice {
namespace {

bool stands_for(const SizeTree::Bound& bound, const SizeTree::Bound& other) {
  return bound.order <= other.order && bound.time <= other.time &&
         std::ranges::equal(bound.sizes, other.sizes, std::less_equal());
}

}  // namespace

struct SizeTree::Node {
  using Ptr = std::unique_ptr<Node>;

  Ptr left;
  Ptr right;
  SizeClass* size_class = nullptr;
  QueueOrder order;
  QueueOrder first_below;
  Duration time{};
  Duration least_time{};
  // For first(), and then for best().
  std::uint64_t ruled_out_at = 0;
  std::uint64_t subtree_ruled_out_at = 0;
  std::uint64_t no_best_at = 0;
  std::uint64_t subtree_no_best_at = 0;
  absl::InlinedVector<Amount, 6> amounts;  // Its own sizes, then the least of its subtree.

  std::size_t width() const { return amounts.size() / 2; }
  Bound own() const { return {order, {amounts.data(), width()}, time}; }
  Bound subtree() const { return {first_below, {amounts.data() + width(), width()}, least_time}; }
  std::uint64_t rank() const { return mix(number(order.position)); }

  void take_in(const Bound& below) {
    for (std::size_t i = 0; i < width(); ++i) {
      amounts[width() + i] = std::min(amounts[width() + i], below.sizes[i]);
    }
    first_below = std::min(first_below, below.order);
    least_time = std::min(least_time, below.time);
    subtree_ruled_out_at = subtree_no_best_at = 0;
  }

  void summarize() {
    std::copy_n(amounts.data(), width(), amounts.data() + width());
    first_below = order;
    least_time = time;
    subtree_ruled_out_at = subtree_no_best_at = 0;
    if (left) take_in(left->subtree());
    if (right) take_in(right->subtree());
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
    top->take_in(node->own());
    if (node->order < top->order) {
      insert(top->left, std::move(node));
      if (top->left->rank() > top->rank()) rotate(top, &Node::left, &Node::right);
    } else {
      insert(top->right, std::move(node));
      if (top->right->rank() > top->rank()) rotate(top, &Node::right, &Node::left);
    }
  }

  static void erase(Ptr& top, QueueOrder doomed) {
    SLUICE_CHECK(top != nullptr);
    if (top->order == doomed) {
      top = join_treaps(std::move(top->left), std::move(top->right));
      return;
    }
    erase(doomed < top->order ? top->left : top->right, doomed);
    top->summarize();
  }
};

class SizeTree::Search {
 public:
  Search(const Query& query, WorkMeter& meter, const Budget& budget)
      : query_(query), meter_(meter), budget_(budget) {}

  // True if the search is over, with a finding or for want of budget.
  bool ends_in(Node* node) {
    if (node == nullptr || node->subtree_ruled_out_at == query_.version) return false;
    meter_.add(Work::Step);
    if (might_act(node->subtree()) &&
        (ends_in(node->left.get()) || ends_at(*node) || ends_in(node->right.get()))) {
      return true;
    }
    node->subtree_ruled_out_at = query_.version;
    return false;
  }

  const Finding& finding() const { return finding_; }

 private:
  bool ends_at(Node& node) {
    if (node.ruled_out_at == query_.version) return false;
    if (might_act(node.own()) && query_.stops_at(node.size_class)) {
      finding_.found = node.size_class;
      return true;
    }
    node.ruled_out_at = query_.version;
    finding_.unfinished = budget_.is_spent();
    return finding_.unfinished;
  }

  // On the way down a deep backlog, most subtrees fail for the reason that the last one did.
  bool might_act(const Bound& bound) {
    if (last_failure_ && stands_for(*last_failure_, bound)) return false;
    if (query_.might_act(bound)) return true;
    last_failure_ = bound;
    return false;
  }

  const Query& query_;
  WorkMeter& meter_;
  const Budget& budget_;
  std::optional<Bound> last_failure_;
  Finding finding_;
};

// Goes first where the best could be, so that most of the rest cannot win.
class SizeTree::BestSearch {
 public:
  BestSearch(const BestQuery& query, WorkMeter& meter, const Budget& budget)
      : query_(query), meter_(meter), budget_(budget) {}

  // True if no unit of the subtree can act.
  bool rules_out(Node* node) {
    if (node == nullptr || node->subtree_no_best_at == query_.version) return true;
    if (is_unfinished_ || !query_.would_win(order_at(node->subtree()))) return false;
    meter_.add(Work::Step);
    if (query_.might_act(node->subtree()) && !rules_out_parts(*node)) return false;
    node->subtree_no_best_at = query_.version;
    return true;
  }

  bool is_unfinished() const { return is_unfinished_; }

 private:
  TryOrder order_at(const Bound& bound) const {
    return {bound.order, query_.is_shortest_first ? bound.time : Duration()};
  }

  bool rules_out_parts(Node& node) {
    std::array parts{node.left.get(), &node, node.right.get()};
    std::ranges::sort(parts, {}, [&](const Node* part) {
      if (part == nullptr) return TryOrder();
      return order_at(part == &node ? node.own() : part->subtree());
    });
    bool all = true;
    for (Node* part : parts) all = (part == &node ? rules_out_own(node) : rules_out(part)) && all;
    return all;
  }

  bool rules_out_own(Node& node) {
    if (node.no_best_at == query_.version) return true;
    if (is_unfinished_ || !query_.would_win(order_at(node.own()))) return false;
    if (query_.might_act(node.own()) && query_.try_class(node.size_class)) return false;
    node.no_best_at = query_.version;
    is_unfinished_ = budget_.is_spent();
    return true;
  }

  const BestQuery& query_;
  WorkMeter& meter_;
  const Budget& budget_;
  bool is_unfinished_ = false;
};

class SizeTree::FrontierWalk {
 public:
  FrontierWalk(const Node& root, std::size_t count_max, WorkMeter& meter)
      : root_(root), count_max_(count_max), meter_(meter) {}

  std::vector<Bound> run() {
    ends_in(&root_);
    return std::move(bounds_);
  }

 private:
  bool ends_in(const Node* node) {
    if (node == nullptr || is_covered(node->subtree())) return false;
    meter_.add(Work::Step);
    return ends_in(node->left.get()) || ends_at(*node) || ends_in(node->right.get());
  }

  bool ends_at(const Node& node) {
    const bool is_new = !is_covered(node.own());
    if (--looks_left_ == 0 || (is_new && bounds_.size() + 1 >= count_max_)) {
      bounds_.push_back({node.order, root_.subtree().sizes, root_.least_time});
      return true;
    }
    if (is_new) bounds_.push_back(node.own());
    return false;
  }

  bool is_covered(const Bound& bound) const {
    return std::ranges::any_of(bounds_, [&](const Bound& own) { return stands_for(own, bound); });
  }

  const Node& root_;
  std::size_t count_max_;
  WorkMeter& meter_;
  int looks_left_ = 512;
  std::vector<Bound> bounds_;
};

SizeTree::SizeTree() = default;
SizeTree::~SizeTree() = default;

bool SizeTree::is_ruled_out(std::uint64_t version) const {
  return empty() || root_->subtree_ruled_out_at == version;
}

SizeTree::Bound SizeTree::bound() const { return root_->subtree(); }

const SizeClass& SizeTree::front() const {
  const Node* node = root_.get();
  while (node->left) node = node->left.get();
  return *node->size_class;
}

void SizeTree::insert(const Bound& bound, SizeClass& size_class) {
  auto node = std::make_unique<Node>();
  node->size_class = &size_class;
  node->order = bound.order;
  node->time = bound.time;
  node->amounts.resize(2 * bound.sizes.size());
  std::ranges::copy(bound.sizes, node->amounts.begin());
  Node::insert(root_, std::move(node));
}

void SizeTree::erase(QueueOrder order) { Node::erase(root_, order); }

SizeTree::Finding SizeTree::first(const Query& query, WorkMeter& meter, const Budget& budget) {
  Search search(query, meter, budget);
  search.ends_in(root_.get());
  return search.finding();
}

bool SizeTree::best(const BestQuery& query, WorkMeter& meter, const Budget& budget) {
  BestSearch search(query, meter, budget);
  return search.rules_out(root_.get()) || !search.is_unfinished();
}

std::vector<SizeTree::Bound> SizeTree::frontier(std::size_t count_max, WorkMeter& meter) const {
  if (empty()) return {};
  return FrontierWalk(*root_, count_max, meter).run();
}

}  // namespace sluice
