// Preemption without fair sharing: queues take back their own quota, and priority decides the rest.

#include <algorithm>

#include "engine/admission/preemption.h"
#include "engine/model/reasons.h"

namespace sluice {
namespace {

// Victims are sought in this order.
enum class Standing : std::uint8_t {
  Reclaimable,  // In a queue that uses quota to which the preemptor has the better right.
  Peer,         // In another queue that borrows, as the preemptor would.
  Own,
};

struct Source {
  CandidateStream candidates;
  Standing standing;
};

class PriorityPreemption {
 public:
  PriorityPreemption(const Contender& contender, const Needs& needs, Contested contested)
      : contender_(contender), own_(contender.queue), needs_(needs), contested_(contested) {}

  Victims find() const {
    std::vector<Source> all = sources(/*may_borrow=*/false);
    const auto has = [&](Standing standing) {
      return std::ranges::find(all, standing, &Source::standing) != all.end();
    };
    const bool has_reclaimable = has(Standing::Reclaimable);
    const bool quota_is_used_up = std::ranges::any_of(
        contested_, [](const Cell* cell) { return cell->usage() >= cell->nominal; });
    const bool never_while_borrowing = !reach_while_borrowing();

    if ((!has_reclaimable && !has(Standing::Peer)) || (never_while_borrowing && quota_is_used_up)) {
      return attempt(/*may_borrow=*/true);
    }
    const bool borrow_first = !never_while_borrowing || has_reclaimable;
    Victims victims = attempt(borrow_first);
    return victims.empty() ? attempt(!borrow_first) : victims;
  }

 private:
  // Which peers the preemptor may take even if it goes on to borrow.
  std::optional<Reach> reach_while_borrowing() const {
    const BorrowWithinCohort& rule = own_.spec->preemption.borrow_within_cohort;
    if (rule.policy == PreemptionPolicy::Never) return std::nullopt;
    const std::int64_t priority = priority_of(contender_.unit);
    if (!rule.max_priority_threshold) return Reach{priority};
    return Reach{std::min(priority, std::int64_t{*rule.max_priority_threshold} + 1)};
  }

  // Whether `other` borrows at every level up to the cohort that it shares with the preemptor.
  bool is_borrowing(const TreeQueue& other) const {
    const QuotaNode* shared = branch_towards(*other.node, *own_.node).parent;
    for (const QuotaNode* node = other.node; node != shared; node = node->parent) {
      if (!is_over_on_any(*node, contested_)) return false;
    }
    return true;
  }

  bool has_advantage_over(const TreeQueue& other) const {
    const QuotaNode* shared = branch_towards(*own_.node, *other.node).parent;
    for (const QuotaNode* node = own_.node; node != shared; node = node->parent) {
      const auto has_room = [&](const Need& need) {
        return need.amount <= room_within(*need.cell, *node);
      };
      if (std::ranges::all_of(needs_, has_room)) return true;
    }
    return false;
  }

  std::vector<Source> sources(bool may_borrow) const {
    std::vector<Source> found;
    const auto add = [&](const TreeQueue& queue, Standing standing) {
      std::optional<Reach> reach = reach_into(own_, order_of(contender_.unit), queue);
      if (reach && standing == Standing::Peer && may_borrow) reach = reach_while_borrowing();
      if (!reach) return;
      CandidateStream candidates(contender_, queue, contested_, *reach);
      if (!candidates.empty()) found.push_back({std::move(candidates), standing});
    };
    add(own_, Standing::Own);
    if (own_.spec->preemption.reclaim_within_cohort == PreemptionPolicy::Never) return found;
    for (const TreeQueue* other : own_.tree->borrowers()) {
      if (other == &own_ || !is_borrowing(*other)) continue;
      add(*other, has_advantage_over(*other) ? Standing::Reclaimable : Standing::Peer);
    }
    return found;
  }

  static bool comes_first(const Source& a, const Source& b) {
    const Candidate& mine = a.candidates.front();
    const Candidate& theirs = b.candidates.front();
    if (mine.is_hold == theirs.is_hold && a.standing != b.standing) return a.standing < b.standing;
    return goes_before(mine, theirs);
  }

  std::string_view reason_for(const Source& source) const {
    if (source.standing == Standing::Own) return reason::in_cluster_queue;
    const std::optional<Reach> borrowing = reach_while_borrowing();
    const bool while_borrowing = source.standing == Standing::Peer && borrowing &&
                                 borrowing->covers(order_of(*source.candidates.front().unit));
    return while_borrowing ? reason::in_cohort_while_borrowing : reason::in_cohort_reclamation;
  }

  Victims attempt(bool may_borrow) const {
    std::vector<Source> open = sources(may_borrow);
    VictimSet victims(needs_, may_borrow);
    while (!open.empty()) {
      const auto source = std::ranges::min_element(open, comes_first);
      CandidateStream& candidates = source->candidates;
      if (source->standing == Standing::Own || is_borrowing(candidates.queue())) {
        victims.take(candidates.front(), reason_for(*source));
        if (victims.is_enough()) return victims.trimmed();
        candidates.pop();
      } else {
        candidates.clear();
      }
      if (candidates.empty()) open.erase(source);
    }
    return {};
  }

  const Contender& contender_;
  const TreeQueue& own_;
  const Needs& needs_;
  Contested contested_;
};

}  // namespace

Victims find_victims_by_priority(const Contender& contender, const Needs& needs,
                                 Contested contested) {
  return PriorityPreemption(contender, needs, contested).find();
}

}  // namespace sluice
