// Preemption under fair sharing: victims come from whoever has the highest share.

#include <algorithm>

#include "engine/admission/preemption.h"
#include "engine/model/reasons.h"
#include "engine/quota/share.h"

namespace sluice {
namespace {

// Descends from the root by the highest share to the queue that is next to lose a victim. A child
// of a cohort is looked at only when it could be that one. Until then none of its usage has been
// taken away, so the share under which the tree lists it still holds.
class ShareDescent {
 public:
  ShareDescent(const Contender& contender, Contested contested)
      : contender_(contender), own_(contender.queue), contested_(contested) {
    add(CandidateStream(contender.books, own_, contested, reaches_of(contender, Whose::Own)));
  }

  // Goes on with these candidates alone.
  void limit_to(const std::vector<Candidate>& candidates) {
    cohorts_.clear();
    streams_.clear();
    is_limited_ = true;
    for (const Candidate& candidate : candidates) add(CandidateStream(candidate));
  }

  CandidateStream* next() { return pick(own_.tree->quota().root()).stream; }

 private:
  struct Children {
    absl::btree_set<std::size_t> seen;
    std::vector<const QuotaNode*> open;
    std::optional<VictimQueues::Borrowers::const_iterator> unopened;

    bool add(const QuotaNode& child) {
      const bool is_new = seen.insert(child.index).second;
      if (is_new) open.push_back(&child);
      return is_new;
    }
  };

  struct Pick {
    CandidateStream* stream = nullptr;
    const QuotaNode* child = nullptr;
    Load share = 0;
  };

  void add(CandidateStream stream) {
    const QuotaNode* node = stream.queue().node;
    streams_.emplace(node->index, std::move(stream));
    for (; node->parent != nullptr; node = node->parent) cohorts_[node->parent->index].add(*node);
  }

  Pick pick(const QuotaNode& node) {
    if (node.is_queue) return {stream_of(node)};
    Children& children = cohorts_[node.index];
    Pick best;
    std::erase_if(children.open, [&](const QuotaNode* child) { return !offer(*child, best); });
    if (is_limited_ || !own_.reclaims()) return best;
    const VictimQueues::Borrowers& borrowers = own_.tree->victim_queues().borrowers_in(node);
    if (!children.unopened) children.unopened = borrowers.begin();
    for (auto& at = *children.unopened; at != borrowers.end() && might_beat(*at, best); ++at) {
      const QuotaNode& child = own_.tree->quota().nodes()[at->node];
      if (children.add(child) && !offer(child, best)) children.open.pop_back();
    }
    return best;
  }

  CandidateStream* stream_of(const QuotaNode& queue) {
    auto found = streams_.find(queue.index);
    if (found == streams_.end()) {
      if (!is_over_on_any(queue, contested_)) return nullptr;
      found = streams_
                  .try_emplace(queue.index, contender_.books, own_.tree->queue_at(queue.index),
                               contested_, reaches_of(contender_, Whose::Others))
                  .first;
    }
    return found->second.empty() ? nullptr : &found->second;
  }

  // Makes the child the best if it is. False if it has no more to give.
  bool offer(const QuotaNode& child, Pick& best) {
    contender_.books.meter().add(Work::Step, 1 + child.cells.size());
    if (!child.is_over_on_any_pair() && !is_within(*own_.node, child)) return false;
    CandidateStream* stream = pick(child).stream;
    if (stream == nullptr) return false;
    const Pick offered{stream, &child, ordinal(share_of(child))};
    if (best.stream == nullptr || beats(offered, best)) best = offered;
    return true;
  }

  bool beats(const Pick& a, const Pick& b) const {
    if (a.share != b.share) return a.share > b.share;
    if (a.child->is_queue != b.child->is_queue) return b.child->is_queue;
    if (!a.child->is_queue) return a.child->name < b.child->name;
    const bool one_is_own = a.child == own_.node || b.child == own_.node;
    if (one_is_own && a.stream->front().is_hold == b.stream->front().is_hold) {
      return b.child == own_.node;
    }
    return goes_before(a.stream->front(), b.stream->front());
  }

  bool might_beat(const VictimQueues::Borrower& next, const Pick& best) const {
    if (best.stream == nullptr) return true;
    if (-next.negated_share != best.share) return -next.negated_share > best.share;
    if (!next.is_queue || !best.child->is_queue) return !next.is_queue;
    return best.child == own_.node ||
           goes_before({.is_hold = !next.has_no_hold, .order = next.first}, best.stream->front());
  }

  const Contender& contender_;
  const TreeQueue& own_;
  Contested contested_;
  bool is_limited_ = false;
  std::map<std::size_t, Children> cohorts_;  // Both by node.
  std::map<std::size_t, CandidateStream> streams_;
};

class SharePreemption {
 public:
  SharePreemption(const Contender& contender, const Needs& needs, Contested contested)
      : own_(contender.queue),
        needs_(needs),
        strategies_(contender.books.settings().fair_sharing->preemption_strategies),
        descent_(contender, contested),
        victims_(needs, /*may_borrow=*/true) {
    takes_back_own_quota_ = std::ranges::all_of(contested, [&](const Cell* cell) {
      return cell->usage() + amount_of(needs, cell) <= cell->nominal;
    });
    arrived_.add(needs_);
  }

  Victims find() {
    const ShareStrategy first =
        strategies_.empty() ? ShareStrategy::LessThanOrEqualToFinalShare : strategies_.front();
    while (CandidateStream* stream = descent_.next()) {
      if (take_from(*stream, first) && is_enough()) return finish();
    }
    if (strategies_.size() == 1) return {};

    descent_.limit_to(worth_a_second_try());
    while (CandidateStream* stream = descent_.next()) {
      const Candidate candidate = stream->front();
      stream->clear();
      if (!passes(candidate, ShareStrategy::LessThanInitialShare)) continue;
      victims_.take(candidate, reason::in_cohort_fair_sharing);
      if (is_enough()) return finish();
    }
    return {};
  }

 private:
  // Shares are taken as if the preemptor were running; whether it fits, as if it were not.
  bool is_enough() const {
    TemporaryUsage waiting;
    waiting.remove(needs_);
    return victims_.is_enough();
  }

  Victims finish() {
    arrived_.remove(needs_);
    return victims_.trimmed();
  }

  // The share on the preemptor's side falls only by victims that are nearer to it. Without any, a
  // candidate that fails now would fail at its turn.
  std::vector<Candidate> worth_a_second_try() {
    const auto distance = [&](const Candidate& candidate) {
      return branch_towards(*own_.node, *candidate.queue->node).height;
    };
    std::ranges::stable_sort(set_aside_, {}, distance);
    std::vector<Candidate> kept;
    for (const Candidate& candidate : set_aside_) {
      if ((!kept.empty() && distance(kept.front()) < distance(candidate)) ||
          passes(candidate, ShareStrategy::LessThanInitialShare)) {
        kept.push_back(candidate);
      }
    }
    return kept;
  }

  Share own_share_against(const TreeQueue& other) const {
    return share_of(branch_towards(*own_.node, *other.node));
  }
  Share share_against_own(const TreeQueue& other) const {
    return share_of(branch_towards(*other.node, *own_.node));
  }

  bool passes(const Candidate& candidate, ShareStrategy strategy) const {
    own_.tree->meter().add(Work::Visit);
    const Share own = own_share_against(*candidate.queue);
    if (strategy == ShareStrategy::LessThanInitialShare) {
      return own < share_against_own(*candidate.queue);
    }
    TemporaryUsage gone;
    gone.remove(candidate.usage());
    return own <= share_against_own(*candidate.queue);
  }

  // Takes the queue's first candidate that may be taken, if there is one.
  bool take_from(CandidateStream& stream, ShareStrategy strategy) {
    const TreeQueue& queue = stream.queue();
    std::string_view why = reason::in_cohort_fair_sharing;
    if (&queue == &own_) {
      why = reason::in_cluster_queue;
    } else if (takes_back_own_quota_) {
      why = reason::in_cohort_reclamation;
    } else {
      // Taking a candidate never raises a share, so in these cases what fails one fails all.
      const bool all_alike = strategy == ShareStrategy::LessThanInitialShare ||
                             own_share_against(queue) > share_against_own(queue);
      while (!stream.empty() && !passes(stream.front(), strategy)) {
        // The second strategy has one try in each queue, so only the first failure matters.
        if (failed_in_.insert(queue.node->index).second) set_aside_.push_back(stream.front());
        all_alike ? stream.clear() : stream.pop();
      }
      if (stream.empty()) return false;
    }
    victims_.take(stream.front(), why);
    stream.pop();
    return true;
  }

  const TreeQueue& own_;
  const Needs& needs_;
  const List<ShareStrategy>& strategies_;
  bool takes_back_own_quota_ = false;
  ShareDescent descent_;
  absl::btree_set<std::size_t> failed_in_;
  std::vector<Candidate> set_aside_;
  VictimSet victims_;
  TemporaryUsage arrived_;
};

}  // namespace

Victims find_victims_by_share(const Contender& contender, const Needs& needs, Contested contested) {
  return SharePreemption(contender, needs, contested).find();
}

}  // namespace sluice
