// Preemption under fair sharing: victims come from whoever has the highest share.

#include <algorithm>

#include "engine/admission/preemption.h"
#include "engine/model/reasons.h"
#include "engine/quota/share.h"

namespace sluice {
namespace {

class SharePreemption {
 public:
  SharePreemption(const Contender& contender, const Needs& needs, Contested contested)
      : own_(contender.queue),
        needs_(needs),
        strategies_(contender.books.settings().fair_sharing->preemption_strategies),
        victims_(needs, /*may_borrow=*/true) {
    takes_back_own_quota_ = std::ranges::all_of(contested, [&](const Cell* cell) {
      return cell->usage() + amount_of(needs, cell) <= cell->nominal;
    });
    const auto add = [&](const TreeQueue& queue) {
      if (const std::optional<Reach> reach = reach_into(own_, order_of(contender.unit), queue)) {
        streams_.emplace(queue.node->index, CandidateStream(contender, queue, contested, *reach));
      }
    };
    add(own_);
    for (const TreeQueue* other : own_.tree->borrowers()) {
      if (other != &own_ && is_over_on_any(*other->node, contested)) add(*other);
    }
    arrived_.add(needs_);
  }

  Victims find() {
    const ShareStrategy first =
        strategies_.empty() ? ShareStrategy::LessThanOrEqualToFinalShare : strategies_.front();
    while (CandidateStream* stream = pick(own_.tree->quota().root())) {
      if (take_from(*stream, first) && is_enough()) return finish();
    }
    if (strategies_.size() == 1) return {};

    streams_ = std::move(set_aside_);
    while (CandidateStream* stream = pick(own_.tree->quota().root())) {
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

  bool leads_to_preemptor(const QuotaNode& node) const {
    const QuotaNode* at = own_.node;
    while (at != nullptr && at != &node) at = at->parent;
    return at != nullptr;
  }

  // Between siblings of equal share.
  bool wins_tie(const QuotaNode& a, const CandidateStream& from_a, const QuotaNode& b,
                const CandidateStream& from_b) const {
    if (a.is_queue != b.is_queue) return b.is_queue;
    if (!a.is_queue) return a.name < b.name;
    const bool one_is_own = &a == own_.node || &b == own_.node;
    if (one_is_own && from_a.front().is_hold == from_b.front().is_hold) return &b == own_.node;
    return goes_before(from_a.front(), from_b.front());
  }

  // Descends by the highest share to a queue that has candidates. Null if there is none.
  CandidateStream* pick(const QuotaNode& node) {
    if (node.is_queue) {
      const auto found = streams_.find(node.index);
      return found == streams_.end() || found->second.empty() ? nullptr : &found->second;
    }
    CandidateStream* best = nullptr;
    const QuotaNode* best_child = nullptr;
    Share best_share;
    for (const QuotaNode* child : node.children) {
      if (!child->is_over_on_any_pair() && !leads_to_preemptor(*child)) continue;
      CandidateStream* stream = pick(*child);
      if (stream == nullptr) continue;
      const Share share = share_of(*child);
      if (best == nullptr || share > best_share ||
          (share == best_share && wins_tie(*child, *stream, *best_child, *best))) {
        best = stream;
        best_child = child;
        best_share = share;
      }
    }
    return best;
  }

  Share own_share_against(const TreeQueue& other) const {
    return share_of(branch_towards(*own_.node, *other.node));
  }
  Share share_against_own(const TreeQueue& other) const {
    return share_of(branch_towards(*other.node, *own_.node));
  }

  bool passes(const Candidate& candidate, ShareStrategy strategy) const {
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
        set_aside_.try_emplace(queue.node->index, stream.front());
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
  std::map<std::size_t, CandidateStream> streams_;  // By the index of the queue's node.
  std::map<std::size_t, CandidateStream> set_aside_;
  VictimSet victims_;
  TemporaryUsage arrived_;
};

}  // namespace

Victims find_victims_by_share(const Contender& contender, const Needs& needs, Contested contested) {
  return SharePreemption(contender, needs, contested).find();
}

}  // namespace sluice
