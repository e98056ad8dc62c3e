// Preemption without fair sharing: queues take back their own quota, and priority decides the rest.

#include <algorithm>
#include <map>

#include "engine/admission/preemption.h"
#include "engine/model/reasons.h"

namespace sluice {
namespace {

// The ground on which a queue's units may be taken, in the order in which victims are sought.
enum class Ground : std::uint8_t {
  Reclaimable,  // In a queue that uses quota to which the preemptor has the better right.
  Peer,         // In another queue that borrows, as the preemptor would.
  Own,
};

// The lowest node above the preemptor whose own quota has room for the need, or null. The preemptor
// has the better right against every queue outside it.
const QuotaNode* lowest_with_room(const TreeQueue& own, const Needs& needs) {
  const QuotaNode* node = own.node;
  const auto has_room = [&](const Need& need) {
    return need.amount <= room_within(*need.cell, *node);
  };
  while (node != nullptr && !std::ranges::all_of(needs, has_room)) node = node->parent;
  return node;
}

struct Preemptor {
  const Contender& contender;
  Contested contested;
  const QuotaNode* with_room;

  Ground ground_against(const TreeQueue& other) const {
    if (&other == &contender.queue) return Ground::Own;
    const bool is_outside = with_room != nullptr && !is_within(*other.node, *with_room);
    return is_outside ? Ground::Reclaimable : Ground::Peer;
  }

  bool may_have(Ground ground) const {
    if (ground == Ground::Peer) return with_room != contender.queue.node;
    return ground == Ground::Own || (with_room != nullptr && with_room->parent != nullptr);
  }

  // Another queue must borrow at every level up to the cohort that it shares with the preemptor.
  bool may_take_from(const TreeQueue& queue) const {
    if (&queue == &contender.queue) return true;
    const QuotaNode* shared = branch_towards(*queue.node, *contender.queue.node).parent;
    for (const QuotaNode* node = queue.node; node != shared; node = node->parent) {
      if (!is_over_on_any(*node, contested)) return false;
    }
    return true;
  }
};

// The holds or the units of all queues that share a ground, in victim order. A queue is looked at
// only when its first victim could be the next.
class MergedCandidates {
 public:
  MergedCandidates(const Preemptor& preemptor, Ground ground, bool of_holds,
                   std::optional<Reach> reach)
      : preemptor_(preemptor), ground_(ground), reach_(reach.value_or(Reach{})) {
    if (!reach || !preemptor.may_have(ground)) return;
    (of_holds ? reaches_.holds : reaches_.units) = reach;
    const TreeQueue& own = preemptor.contender.queue;
    if (ground == Ground::Own) {
      open(own);
      return;
    }
    const auto sort = of_holds ? VictimQueues::Sort::Holds : VictimQueues::Sort::Units;
    for (const Cell* cell : preemptor.contested) {
      const VictimQueues::Queues& queues = own.tree->victim_queues().of(*cell, sort);
      unopened_.emplace_back(queues.begin(), queues.end());
    }
  }

  // Takes out the next candidate, if there is one.
  std::optional<Candidate> next() {
    while (true) {
      open_earlier_queues();
      if (fronts_.empty()) return std::nullopt;
      CandidateStream& stream = *fronts_.extract(fronts_.begin()).mapped();
      if (!preemptor_.may_take_from(stream.queue())) continue;
      const Candidate candidate = stream.front();
      stream.pop();
      if (!stream.empty()) fronts_[stream.front().order] = &stream;
      return candidate;
    }
  }

 private:
  using Range =
      std::pair<VictimQueues::Queues::const_iterator, VictimQueues::Queues::const_iterator>;

  void open_earlier_queues() {
    for (auto& [at, end] : unopened_) {
      for (; at != end; ++at) {
        const VictimOrder& earliest = at->first.first;
        if (earliest.priority >= reach_.priority) break;
        if (!fronts_.empty() && earliest >= fronts_.begin()->first) break;
        open(*at->second);
      }
    }
  }

  void open(const TreeQueue& queue) {
    const Books& books = preemptor_.contender.books;
    books.meter().add(Work::Step);
    if (preemptor_.ground_against(queue) != ground_ || !preemptor_.may_take_from(queue)) return;
    const auto [at, is_new] =
        streams_.try_emplace(queue.node->index, books, queue, preemptor_.contested, reaches_);
    if (is_new && !at->second.empty()) fronts_[at->second.front().order] = &at->second;
  }

  const Preemptor& preemptor_;
  Ground ground_;
  Reach reach_;
  Reaches reaches_;
  std::vector<Range> unopened_;
  std::map<std::size_t, CandidateStream> streams_;  // By node.
  absl::btree_map<VictimOrder, CandidateStream*> fronts_;
};

class PriorityPreemption {
 public:
  PriorityPreemption(const Contender& contender, const Needs& needs, Contested contested)
      : contender_(contender),
        needs_(needs),
        preemptor_{contender, contested, lowest_with_room(contender.queue, needs)} {}

  Victims find() const {
    const bool quota_is_used_up = std::ranges::any_of(
        preemptor_.contested, [](const Cell* cell) { return cell->usage() >= cell->nominal; });
    const bool never_while_borrowing = !reach_while_borrowing();
    if (never_while_borrowing && quota_is_used_up) return take(/*may_borrow=*/true);
    const bool has_reclaimable = has(Ground::Reclaimable);
    if (!has_reclaimable && !has(Ground::Peer)) return take(/*may_borrow=*/true);
    const bool borrow_first = !never_while_borrowing || has_reclaimable;
    Victims victims = take(borrow_first);
    return victims.empty() ? take(!borrow_first) : victims;
  }

 private:
  // Which peers the preemptor may take even if it goes on to borrow.
  std::optional<Reach> reach_while_borrowing() const {
    const BorrowWithinCohort& rule = contender_.queue.spec->preemption.borrow_within_cohort;
    if (rule.policy == PreemptionPolicy::Never) return std::nullopt;
    const std::int64_t priority = priority_of(contender_.unit);
    if (!rule.max_priority_threshold) return Reach{priority};
    return Reach{std::min(priority, std::int64_t{*rule.max_priority_threshold} + 1)};
  }

  MergedCandidates candidates(Ground ground, bool of_holds, bool may_borrow) const {
    const Reaches all = reaches_of(contender_, ground == Ground::Own ? Whose::Own : Whose::Others);
    std::optional<Reach> reach = of_holds ? all.holds : all.units;
    if (reach && ground == Ground::Peer && may_borrow) reach = reach_while_borrowing();
    return {preemptor_, ground, of_holds, reach};
  }

  bool has(Ground ground) const {
    return candidates(ground, /*of_holds=*/false, /*may_borrow=*/false).next() ||
           candidates(ground, /*of_holds=*/true, /*may_borrow=*/false).next();
  }

  std::string_view reason_for(Ground ground, const Candidate& victim) const {
    if (ground == Ground::Own) return reason::in_cluster_queue;
    const std::optional<Reach> borrowing = reach_while_borrowing();
    const bool while_borrowing =
        ground == Ground::Peer && borrowing && borrowing->covers(order_of(*victim.unit));
    return while_borrowing ? reason::in_cohort_while_borrowing : reason::in_cohort_reclamation;
  }

  Victims take(bool may_borrow) const {
    VictimSet victims(needs_, may_borrow);
    for (const bool of_holds : {true, false}) {
      for (const Ground ground : {Ground::Reclaimable, Ground::Peer, Ground::Own}) {
        MergedCandidates merged = candidates(ground, of_holds, may_borrow);
        while (const std::optional<Candidate> victim = merged.next()) {
          victims.take(*victim, reason_for(ground, *victim));
          if (victims.is_enough()) return victims.trimmed();
        }
      }
    }
    return {};
  }

  const Contender& contender_;
  const Needs& needs_;
  Preemptor preemptor_;
};

}  // namespace

Victims find_victims_by_priority(const Contender& contender, const Needs& needs,
                                 Contested contested) {
  return PriorityPreemption(contender, needs, contested).find();
}

}  // namespace sluice
