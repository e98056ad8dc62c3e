#include "engine/admission/round.h"

#include <algorithm>

#include "engine/admission/backfill/planner.h"
#include "engine/admission/devices.h"
#include "engine/admission/entry_order.h"
#include "engine/admission/holders.h"
#include "engine/admission/queue_index.h"
#include "engine/admission/size_filter.h"

namespace sluice {

struct RoundState {
  explicit RoundState(CohortTree& tree) : holders(tree), queues(tree) {}

  Holders holders;
  QueueIndex queues;
  Timestamp time;  // Of the last round.
};

namespace {

Decision reservation(const Books& books, const Object& unit, Admission admission) {
  if (books.is_admission_blocked()) return {Decision::Action::AwaitPods, &unit};
  // Without its devices, the tree rests until a release frees some.
  Result<Admission> granted = with_devices(books, unit, std::move(admission));
  return granted ? Decision{Decision::Action::Reserve, &unit, *std::move(granted)} : Decision{};
}

bool fits_once_victims_left(const Judgement& judgement) {
  TemporaryUsage gone;
  for (const Victim& victim : judgement.victims) gone.remove(victim.usage);
  return fits(judgement.assignment.needs, UsageKind::Planned);
}

Decision act_on(const Books& books, const Entry& entry) {
  Admission admission =
      to_admission({books, *entry.queue, *entry.unit}, entry.judgement.assignment);
  if (entry.judgement.verdict == Verdict::Fit) {
    return reservation(books, *entry.unit, std::move(admission));
  }
  Decision decision{Decision::Action::Preempt, entry.unit, std::move(admission)};
  for (const Victim& victim : entry.judgement.victims) {
    decision.victims.push_back({victim.candidate.unit, victim.candidate.is_hold, victim.reason});
  }
  return decision;
}

// Saves judging a head of which a quick look shows that it cannot act.
bool head_might_act(const Books& books, const TreeQueue& queue) {
  const WaitingUnit* head = head_of(books, queue);
  const Shape* shape = head != nullptr ? head->size_class->shape : nullptr;
  return shape != nullptr &&
         SizeFilter(queue, books.settings(), shape->parts).might_act(head->size_class->bound());
}

// Most trees are one queue, which needs no index and has no rival.
Decision play_alone(const Books& books, const TreeQueue& queue, Timestamp now,
                    const Budget& budget) {
  if (!queue.takes_part()) return {};
  if (queue.is_strict() && !indexes_of(books, queue, budget)) return {Decision::Action::Unfinished};
  const Offer offer = offer_of(books, queue, now, budget);
  if (offer.unfinished) return {Decision::Action::Unfinished};
  return offer.entry && offer.entry->judgement.can_act() ? act_on(books, *offer.entry) : Decision{};
}

// Gathers the queues' entries, and chooses among them. Judging an entry for
// each queue of a large tree would be most of the cost, so it first leaves out those that rank
// behind one that can act. They matter only if a blocked head then keeps that one from acting.
class Contest {
 public:
  Contest(const Books& books, CohortTree& tree, Timestamp now, const Budget& budget)
      : books_(books), tree_(tree), index_(tree.round_state->queues), now_(now), budget_(budget) {}

  Decision run() {
    Decision decision = decide().value_or(Decision{Decision::Action::Unfinished});
    decision.has_entries = !entries_.empty() || !judged_heads_.empty();
    return decision;
  }

 private:
  enum class Answer : std::uint8_t { Acts, Idle, Unfinished };

  // Empty if the budget has run out.
  std::optional<Decision> decide() {
    if (!ask_planners() || !index_.catch_up(books_, budget_)) return std::nullopt;
    unlisted_.assign(index_.unlisted().begin(), index_.unlisted().end());
    for (const TreeQueue* queue : unlisted_) {
      if (!has_acting_head(*queue->node) && ask(*queue) == Answer::Unfinished) return std::nullopt;
    }
    if (!ask_listed_queues()) return std::nullopt;
    if (lowest_.empty()) return Decision{};
    if (!ask_blocked_heads()) return std::nullopt;
    if (std::optional<Decision> decision = choose()) return decision;

    asks_all_ = true;
    if (!ask_listed_queues() || !ask_blocked_heads()) return std::nullopt;
    return choose().value_or(Decision{});
  }

  // Under fair sharing, ranks compare only within a cohort.
  std::size_t field_of(std::size_t cohort) const {
    return books_.settings().fair_sharing ? cohort : 0;
  }

  bool matters(std::size_t cohort, const Rank& rank) const {
    const auto lowest = lowest_.find(field_of(cohort));
    return asks_all_ || lowest == lowest_.end() || rank < lowest->second;
  }

  // The head of a cohort with backfill, if it can act, is the only entry of all its queues.
  bool ask_planners() {
    bool has_planned = false;
    for (BackfillScope* scope : tree_.cohort_scopes()) {
      Planner& planner = Planner::of(tree_, *scope);
      if (!planner.is_current() && std::exchange(has_planned, true) && budget_.is_spent()) {
        return false;
      }
      if (!planner.update(books_, now_, budget_)) return false;
      if (const Entry* head = planner.acting_head()) enter(*head);
    }
    return true;
  }

  bool has_acting_head(const QuotaNode& node) const {
    BackfillScope* scope = tree_.scope_of(node);
    return scope != nullptr && scope->is_cohort() && scope->planner->acting_head() != nullptr;
  }

  Answer ask(const TreeQueue& queue) {
    books_.meter().add(Work::Visit);
    if (queue.is_strict()) {
      if (!indexes_of(books_, queue, budget_)) return Answer::Unfinished;
      if (!head_might_act(books_, queue)) return Answer::Idle;
    }
    return take_offer(queue);
  }

  Answer take_offer(const TreeQueue& queue) {
    if (queue.is_strict() && !judged_heads_.insert(queue.node->index).second) return Answer::Idle;
    Offer offer = offer_of(books_, queue, now_, budget_);
    if (!offer.entry) return offer.unfinished ? Answer::Unfinished : Answer::Idle;
    return enter(std::move(*offer.entry));
  }

  Answer enter(Entry offered) {
    const Entry& entry = entries_.emplace_back(std::move(offered));
    if (!entry.judgement.can_act()) return Answer::Idle;
    const QuotaNode* cohort = entry.queue->node->parent;
    const Rank rank = rank_of(entry, books_.settings());
    Rank& lowest = lowest_.try_emplace(field_of(cohort ? cohort->index : 0), rank).first->second;
    lowest = std::min(lowest, rank);
    return Answer::Acts;
  }

  // This and the next return false if the budget has run out.
  bool ask_listed_queues() {
    bool has_asked = false;
    for (const auto& [cohort, listed] : index_.cohorts()) {
      if (has_acting_head(tree_.quota().nodes()[cohort])) continue;
      for (const RankedQueue* next = index_.first_met(cohort);
           next != nullptr && matters(cohort, next->rank); next = index_.first_met(cohort)) {
        if (std::exchange(has_asked, true) && budget_.is_spent()) return false;
        const TreeQueue& queue = *next->queue;
        const Answer answer = ask(queue);
        if (answer == Answer::Unfinished) return false;
        answer == Answer::Acts ? index_.unlist(queue) : index_.list_as_idle(books_, queue);
      }
    }
    return true;
  }

  bool ask_blocked_heads() {
    for (const TreeQueue* queue : unlisted_) {
      if (QueueIndex::has_shielding_head(books_.settings(), *queue)) take_offer(*queue);
    }
    for (const auto& [cohort, listed] : index_.cohorts()) {
      for (const auto& [place, queue] : listed.heads) {
        if (!matters(cohort, place.first)) break;
        if (budget_.is_spent()) return false;
        take_offer(*queue);
      }
    }
    return true;
  }

  // Empty if the entries that were left out might now count, or if none acts.
  std::optional<Decision> choose() const {
    if (entries_.size() == 1) return act_on(books_, entries_.front());
    EntryOrder order(entries_, books_.settings());
    TemporaryUsage shields;
    for (auto left = std::ranges::count_if(entries_, &Judgement::can_act, &Entry::judgement);
         left > 0;) {
      books_.meter().add(Work::Visit);
      const Entry& entry = order.next();
      if (!entry.judgement.can_act()) {
        shields.add(shield_of(entry));
        continue;
      }
      if (fits_once_victims_left(entry.judgement)) return act_on(books_, entry);
      if (!asks_all_) break;
      --left;
    }
    return std::nullopt;
  }

  const Books& books_;
  CohortTree& tree_;
  QueueIndex& index_;
  Timestamp now_;
  const Budget& budget_;
  bool asks_all_ = false;
  absl::InlinedVector<const TreeQueue*, 2> unlisted_;
  absl::InlinedVector<Entry, 1> entries_;
  absl::btree_set<std::size_t> judged_heads_;
  absl::btree_map<std::size_t, Rank> lowest_;  // Among the entries that can act, by field.
};

// In a cohort with backfill, whether the queue's first unit is the head or passes it depends on
// other queues. Requires that none of those waits for its pairs, so that it goes first either way.
Offer offer_apart(const Books& books, const TreeQueue& queue) {
  const WaitingUnit* head = head_of(books, queue);
  const bool has_rival =
      queue.scope->is_shortest_first && page_of_line(books, queue, nullptr, 0, 2).size() > 1;
  if (head == nullptr || has_rival) return {};
  return {Entry{&queue, head->unit, judge({books, queue, *head->unit})}};
}

}  // namespace

Needs shield_of(const Entry& entry) {
  Needs shield;
  if (entry.queue->spec->preemption.reclaim_within_cohort == PreemptionPolicy::Any) return shield;
  const Assignment& assignment = entry.judgement.assignment;
  for (const auto& [cell, amount] : assignment.needs) {
    const Load limit = Load{cell->nominal} + (assignment.level > 0 ? cell->borrowing_limit : 0);
    shield.push_back(
        {cell, static_cast<Amount>(std::clamp<Load>(limit - cell->usage(), 0, amount))});
  }
  return shield;
}

Decision play_round(const Books& books, CohortTree& tree, Timestamp now, const Budget& budget) {
  if (!tree.round_state) tree.round_state = std::make_shared<RoundState>(tree);
  RoundState& state = *tree.round_state;
  books.meter().add(Work::Visit);
  if (now < std::exchange(state.time, now)) {
    // The clock was set back, so a unit that was too long for its queue's plan may no longer be.
    for (const BackfillScope& scope : tree.scopes()) {
      if (!scope.is_cohort()) tree.note_waiting_units(*scope.queues.front());
    }
  }

  const Holders::Lapsed lapsed = state.holders.find_lapsed(books, budget);
  if (lapsed.unfinished) return {Decision::Action::Unfinished};
  if (!lapsed.units.empty()) {
    Decision decision{Decision::Action::EndHolds};
    for (const Object* unit : lapsed.units) decision.victims.push_back({unit, true});
    return decision;
  }
  if (std::optional<Holders::Served> served = state.holders.first_that_fits(books)) {
    return reservation(books, *served->unit, std::move(served->admission));
  }
  if (tree.queues().size() == 1) return play_alone(books, tree.queues().front(), now, budget);
  return Contest(books, tree, now, budget).run();
}

std::optional<Decision> uncontested_reservation(const Books& books, const TreeQueue& queue,
                                                IsSettled is_settled, Timestamp now,
                                                const Budget& budget) {
  const Settings& settings = books.settings();
  // In these cases a reservation has effects beyond its own pairs.
  const bool moves_shares_of_cohorts =
      settings.fair_sharing && queue.tree->quota().root().height > 1;
  const bool blocks = settings.wait_for_pods_ready && settings.wait_for_pods_ready->block_admission;
  if (moves_shares_of_cohorts || blocks || !queue.takes_part()) return std::nullopt;

  const auto has_waiting = [](const auto& local) { return local.second->queued > 0; };
  const auto stays_out = [&](const TreeQueue* other) {
    books.meter().add(Work::Step, 1 + other->book->local_queues.size());
    return !budget.is_spent() && other->book->holds.empty() && is_settled(*other) &&
           (other == &queue || std::ranges::none_of(other->book->local_queues, has_waiting));
  };
  absl::btree_set<std::size_t> seen;
  for (const Cell& cell : queue.node->cells) {
    for (const TreeQueue* other : queue.tree->queues_with(cell)) {
      if (seen.insert(other->node->index).second && !stays_out(other)) return std::nullopt;
    }
  }
  if (seen.empty() && !stays_out(&queue)) return std::nullopt;
  const bool shares_plan = queue.scope != nullptr && queue.scope->is_cohort();
  if ((shares_plan || queue.is_strict()) && !indexes_of(books, queue, budget)) return std::nullopt;
  const Offer offer = shares_plan ? offer_apart(books, queue) : offer_of(books, queue, now, budget);
  if (!offer.entry || offer.entry->judgement.verdict != Verdict::Fit) return std::nullopt;
  Decision decision = act_on(books, *offer.entry);
  if (decision.action == Decision::Action::Rest) return std::nullopt;
  return decision;
}

}  // namespace sluice
