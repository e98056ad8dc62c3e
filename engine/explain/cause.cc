#include "engine/explain/cause.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/admission/backfill/passing.h"
#include "engine/admission/devices.h"
#include "engine/admission/line.h"
#include "engine/admission/round.h"
#include "engine/admission/turns.h"
#include "engine/admission/waiting.h"
#include "engine/explain/backfill.h"
#include "engine/explain/progress.h"
#include "engine/explain/wording.h"
#include "engine/model/reasons.h"

namespace sluice::explain {
namespace {

std::string listed(const std::vector<std::string>& names) {
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), units_listed_max); ++i) {
    text += (i == 0 ? "" : ", ") + names[i];
  }
  return names.size() > units_listed_max ? text + ", ..." : text;
}

// A condition's message as the end of a sentence. Its text may be a client's, of any length.
std::string clause(std::string_view message) {
  std::size_t size = std::min<std::size_t>(message.size(), 400);
  while (size < message.size() && (static_cast<unsigned char>(message[size]) & 0xC0U) == 0x80U) {
    --size;
  }
  std::string text(message.substr(0, size));
  if (size < message.size()) text += "..";
  if (size == message.size() && text.ends_with('.')) text.pop_back();
  for (const std::string_view word : {"The ", "A ", "An ", "It ", "Its ", "Admission "}) {
    if (text.starts_with(word)) text[0] = static_cast<char>(text[0] - 'A' + 'a');
  }
  return text;
}

std::string limit_of(const ResourceStanding& resource) {
  return fmt::format("the {} of {}",
                     resource.limit == QuotaField::BorrowingLimit ? "borrowing limit" : "quota",
                     to_string(resource.limited_by));
}

class Diagnostician {
 public:
  Diagnostician(const Inquiry& inquiry, Books& books, const Object& unit)
      : inquiry_(inquiry), books_(books), unit_(unit), status_(status_of(unit)) {}

  Diagnosis run() {
    if (!is_pending(unit_)) {
      explain_past_waiting();
    } else if (const std::optional<Why> why = why_not_considered(books_, unit_)) {
      explain_not_considered(*why);
    } else {
      explain_considered({books_, books_.forest().in_tree(*books_.cluster_queue_of(unit_)), unit_});
    }
    return std::move(found_);
  }

 private:
  void conclude(const Text& reason, std::string cause) {
    found_.reason = reason;
    found_.cause = std::move(cause);
  }

  // A preemption's message names the preemptor.
  std::string grounds_of(const Condition& condition) const {
    const bool is_secret = condition.reason == reason::preempted && !inquiry_.namespaces.empty();
    if (is_secret || condition.message.empty()) return condition.reason.str();
    return clause(condition.message);
  }

  void explain_past_waiting() {
    const Condition* why = explaining_condition(spec_of(unit_), status_);
    const Text shown = why != nullptr ? why->reason : Text();
    const Phase phase = phase_of(unit_);
    if (phase == Phase::Finished)
      return conclude(shown, fmt::format("It has finished ({}).", shown));
    const Text& queue = status_.admission->cluster_queue;
    if (phase == Phase::Admitted) {
      return conclude(shown, fmt::format("It does not wait: cluster queue {} admitted it {} ago.",
                                         queue, age_of(*why)));
    }
    if (phase == Phase::Evicting) {
      found_.needs_help = !spec_of(unit_).active;
      found_.notes.push_back(fmt::format("Evicted: {}.", grounds_of(*why)));
      return conclude(shown, fmt::format("It was evicted {} ago, and cannot wait again until its "
                                         "owner has stopped and released it.",
                                         age_of(*why)));
    }
    std::vector<std::string> checks;
    for (const CheckState& check : status_.admission_checks) {
      if (check.state != CheckVerdict::Ready) checks.push_back(check.name.str());
    }
    conclude(shown, fmt::format("It has its quota in cluster queue {}, and waits for the admission "
                                "check{} {}.",
                                queue, checks.size() == 1 ? "" : "s", listed(checks)));
  }

  std::string age_of(const Condition& condition) const {
    return format_age(std::max(inquiry_.now.wall - condition.last_transition_time, Duration()));
  }

  std::string why_suspended() const {
    const LocalQueueBook& local = *books_.forest().find_local_queue(local_queue_of(unit_));
    if (!local.is_running()) return "The local queue is held; `sluice resume` undoes that.";
    const std::optional<Why> why = why_inactive(*books_.cluster_queue_of(unit_), books_.objects());
    return why ? why->message.str() : "Take the parentName out of one of those cohorts.";
  }

  void explain_not_considered(const Why& why) {
    found_.needs_help = true;
    if (why.reason == reason::deactivated) {
      const Condition* evicted = explaining_condition(spec_of(unit_), status_);
      if (evicted != nullptr && evicted->reason.view().starts_with("DeactivatedDueTo")) {
        found_.notes.push_back(evicted->message.str() + '.');
      }
      return conclude(why.reason, "It is suspended, and joins its queue when it is resumed.");
    }
    if (why.reason == reason::on_hold) {
      return conclude(why.reason, "Its owner has put it on hold, by the reason of QuotaReserved.");
    }
    conclude(why.reason,
             fmt::format("It is not considered for admission: {}.", clause(why.message)));
    if (why.reason == reason::suspended) found_.notes.push_back(why_suspended());
    if (books_.objects().find(local_queue_of(unit_))) return;
    std::vector<std::string> names;
    books_.objects().scan({Kind::LocalQueue, unit_.key().ns}, [&](const ObjectPtr& queue) {
      if (queue->key().ns != unit_.key().ns) return false;
      names.push_back(queue->key().name.str());
      return names.size() <= units_listed_max;
    });
    found_.notes.push_back(
        names.empty()
            ? fmt::format("Namespace {} has no local queue.", unit_.key().ns)
            : fmt::format("Local queues of namespace {}: {}.", unit_.key().ns, listed(names)));
  }

  void explain_considered(const Contender& contender) {
    found_.choices = choices_of(contender);
    if (status_.hold) return explain_hold(contender.queue);
    // What no freed quota would cure comes first, wherever the unit stands.
    if (explain_misfit(contender) || explain_above_cap(contender.queue)) return;
    if (const std::optional<Why> why = why_not_judged(unit_, contender.queue, false)) {
      return explain_not_judged(*why, contender.queue);
    }
    if (explain_held_back(contender.queue)) return;
    if (contender.queue.book->owners.rules.half_life) {
      found_.notes.push_back(fmt::format(
          "Owners take turns in cluster queue {}: at equal priority, the one that has used least "
          "of late goes first.",
          contender.queue.book->name));
    }
    found_.may_be_remedied = true;
    if (const Object* head =
            contender.queue.is_strict() ? head_of(books_, contender.queue)->unit : &unit_;
        head != &unit_) {
      found_.notes.push_back("The head: " + diagnose_head(*head));
      return conclude(reason::pending_evaluation,
                      fmt::format("It waits behind {}, since cluster queue {} is StrictFIFO and "
                                  "admits only its head.",
                                  mention(inquiry_, head->key()), contender.queue.book->name));
    }
    const Judgement judgement = judge(contender);
    const Planner* planner = planner_now(inquiry_, books_, contender.queue);
    const Plan* plan = planner != nullptr ? planner->plan() : nullptr;
    if (plan != nullptr) found_.plan = describe_plan(inquiry_, books_, *plan);
    if (!judgement.can_act()) {
      explain_shortage(contender, judgement);
      if (plan != nullptr) note_plan(*plan);
      return;
    }
    if (plan != nullptr && !judge_beside(plan, contender).can_act()) return explain_delay(*plan);
    const Entry* head = planner != nullptr ? planner->acting_head() : nullptr;
    if (head != nullptr && head->unit != &unit_) return explain_behind(*head);
    if (!explain_devices(contender, judgement)) explain_passed_over(contender.queue);
  }

  bool explain_above_cap(const TreeQueue& queue) {
    const ResourceAmount* cap = cap_below(books_, queue, unit_);
    if (cap == nullptr) return false;
    found_.needs_help = true;
    conclude(reason::exceeds_max_quota,
             fmt::format("It can never fit: it needs more than the {} that one owner may have in "
                         "cluster queue {}.",
                         worded(cap->name, cap->amount), queue.book->name));
    return true;
  }

  bool explain_held_back(const TreeQueue& queue) {
    const OwnerBooks& owners = queue.book->owners;
    const std::optional<Party> party = party_of(unit_, owners.rules, books_.settings().resources);
    if (!party) return false;
    if (owners.is_array_full(*party)) {
      conclude(reason::array_at_limit,
               fmt::format("The array {} may run only {} at once.", party->array,
                           counted(party->array_limit, "unit")));
      return true;
    }
    const ResourceAmount* cap = owners.cap_in_the_way(*party);
    if (cap == nullptr) return false;
    conclude(
        reason::owner_at_cap,
        fmt::format(
            "Its owner has {}, needs {} more for it, and may have only {} in cluster queue {}.",
            worded(cap->name, saturate(owners.used(party->owner, cap->name))),
            format_amount(cap->name, party->capped[cap - owners.rules.cap.begin()]),
            format_amount(cap->name, cap->amount), queue.book->name));
    return true;
  }

  bool explain_devices(const Contender& contender, const Judgement& judgement) {
    const Result<Admission> granted =
        with_devices(books_, unit_, to_admission(contender, judgement.assignment));
    if (granted || judgement.verdict != Verdict::Fit) return false;
    found_.may_be_remedied = false;
    conclude(reason::waiting_for_devices,
             fmt::format("There is quota for it, but {}.", granted.error().message));
    return true;
  }

  void note_plan(const Plan& plan) {
    const std::string scope = to_string(key_of(*plan.scope->root));
    found_.notes.push_back(
        plan.unit == &unit_
            ? fmt::format("Backfill plans it to start {}, and admits no unit of {} that would "
                          "delay that.",
                          when_planned(plan), scope)
            : fmt::format("Backfill in {} plans {} first, to start {}.", scope,
                          mention(inquiry_, plan.unit->key()), when_planned(plan)));
  }

  void explain_delay(const Plan& plan) {
    conclude(reason::waiting_for_quota,
             fmt::format("It could start now, but might delay {}, which backfill in {} plans to "
                         "start {}.",
                         mention(inquiry_, plan.unit->key()), to_string(key_of(*plan.scope->root)),
                         when_planned(plan)));
    const Duration time = declared_time(unit_);
    const std::string problem = fmt::format(
        "It declares {}, and needs more than will be spare then",
        time == no_declared_time ? "no run time" : "a run time of " + format_duration(time));
    found_.time_limit = limit_to_pass(plan, unit_);
    if (found_.time_limit) {
      found_.notes.push_back(fmt::format("{}; a time limit of {} or less would let it start now.",
                                         problem, format_duration(*found_.time_limit)));
    } else {
      found_.notes.push_back(fmt::format(
          "{}; {} let it start now.", problem,
          plan.start() ? "even the shortest time limit would not" : "any time limit would"));
    }
  }

  void explain_behind(const Entry& head) {
    if (books_.is_admission_blocked()) return explain_blocked();
    found_.notes.push_back("That unit: " + diagnose_head(*head.unit));
    conclude(reason::waiting_for_quota,
             fmt::format("It waits behind {}, which backfill in {} admits first.",
                         mention(inquiry_, head.unit->key()),
                         to_string(key_of(*head.queue->scope->root))));
  }

  std::string diagnose_head(const Object& head) const {
    return clause(diagnose(inquiry_, books_, head).cause) + '.';
  }

  void explain_hold(const TreeQueue& queue) {
    std::vector<Pair> pairs;
    for (const PairAmount& part : charge_of(unit_, status_.hold->admission)) {
      pairs.push_back(part.pair);
    }
    if (books_.is_admission_blocked() && std::ranges::none_of(found_.choices, lacks)) {
      return explain_blocked();
    }
    found_.victims = evicted_from(*queue.tree, pairs);
    conclude(reason::waiting_for_victims,
             "It has preempted, and the quota is held for it until its victims have stopped and "
             "been released.");
  }

  static bool lacks(const Choice& choice) {
    return choice.nearest && is_short(choice.flavors[*choice.nearest]);
  }

  bool explain_misfit(const Contender& contender) {
    const Demand demand = demand_of(unit_, books_.settings().resources);
    PassOptions options{.standard = PassOptions::Standard::Capacity, .explain = true};
    for (const PodSetDemand& own : demand) {
      options.counts.push_back(own.count_min());
      if (own.count_min() == own.count) continue;
      found_.notes.push_back(
          fmt::format("Pod set {} accepts {} of its {} pods; the figures are for {}.",
                      own.pod_set->name, own.count_min(), own.count, own.count_min()));
    }
    const Assignment pass = assign_flavors(contender, demand, options);
    if (!pass.misfit) return false;
    found_.needs_help = true;
    found_.may_be_remedied = pass.misfit == Misfit::ExceedsMaxQuota;
    const std::string why = found_.may_be_remedied ? why_too_large(contender.queue)
                                                   : why_no_flavor(contender.queue, demand);
    conclude(reason_for(*pass.misfit),
             fmt::format("It can never fit: {}.", why.empty() ? clause(pass.explanation) : why));
    return true;
  }

  std::string why_too_large(const TreeQueue& queue) const {
    for (const Choice& choice : found_.choices) {
      if (!lacks(choice)) continue;
      const FlavorStanding& flavor = choice.flavors[*choice.nearest];
      const ResourceStanding& resource = scarcest(flavor);
      if (resource.requested <= resource.capacity) continue;
      return fmt::format(
          "it needs {}, and even with nothing running cluster queue {} could get "
          "only {} in flavor {}{}{}",
          worded(resource.name, resource.requested), queue.book->name,
          format_amount(resource.name, resource.capacity), flavor.name, about_other_flavors(choice),
          about_devices({flavor.name, resource.name}));
    }
    return {};
  }

  std::string about_devices(const Pair& pair) const {
    const ObjectPtr& flavor = books_.objects().find(Kind::ResourceFlavor, pair.flavor);
    for (const DevicePool& pool : flavor->spec_as<FlavorSpec>().devices) {
      if (pool.resource != pair.resource || pool.out_of_service.empty()) continue;
      return fmt::format(", with {} out of service",
                         counted(std::ssize(pool.out_of_service), "device"));
    }
    return {};
  }

  static std::string_view about_other_flavors(const Choice& choice) {
    if (choice.flavors.size() == 1) return "";
    return std::ranges::count_if(choice.flavors, is_short) > 1 ? ", the nearest to fitting"
                                                               : ", the only one that suits it";
  }

  std::string why_no_flavor(const TreeQueue& queue, const Demand& demand) const {
    for (const PodSetDemand& own : demand) {
      for (const ResourceAmount& request : own.per_pod) {
        if (request.amount == 0 || own.count_min() == 0 || queue.place_of(request.name) ||
            !must_be_covered(request.name, books_.settings())) {
          continue;
        }
        return fmt::format("it asks for {}, for which cluster queue {} has no quota", request.name,
                           queue.book->name);
      }
    }
    for (const Choice& choice : found_.choices) {
      if (choice.nearest || choice.flavors.empty()) continue;
      return fmt::format("no flavor of cluster queue {} suits the pods of pod set {}",
                         queue.book->name, choice.flavors.front().pod_set);
    }
    return {};
  }

  void explain_not_judged(const Why& why, const TreeQueue& queue) {
    const Condition* evicted = find_true(status_.conditions, condition::evicted);
    if (status_.requeue_state && status_.requeue_state->requeue_at) {
      if (evicted != nullptr)
        found_.notes.push_back(fmt::format("Evicted: {}.", grounds_of(*evicted)));
      const Duration left = *status_.requeue_state->requeue_at - inquiry_.now.wall;
      return conclude(why.reason, fmt::format("It backs off, and is considered again in {}.",
                                              format_age(std::max(left, Duration()))));
    }
    found_.needs_help = true;
    if (is_true(status_.conditions, condition::waiting_for_replacement_pods)) {
      return conclude(why.reason,
                      "Pods of its group are gone, and it joins its queue when they are replaced.");
    }
    if (!is_ready(unit_)) {
      return conclude(why.reason, "It joins its queue when its condition Requeued is set to True.");
    }
    if (has_failed_check(unit_)) {
      return conclude(why.reason,
                      "It is passed over while an admission check says Retry or Rejected.");
    }
    conclude(why.reason, fmt::format("It waits for the external controller that decides admission "
                                     "in cluster queue {}.",
                                     queue.book->name));
  }

  void explain_blocked() {
    found_.may_be_remedied = false;
    conclude(reason::waiting_for_pods_ready,
             "There is quota for it, but blockAdmission holds admissions until the pods of all "
             "reserved units are ready.");
  }

  // It could act, and the round does not choose it.
  void explain_passed_over(const TreeQueue& own) {
    if (books_.is_admission_blocked()) return explain_blocked();
    for (const TreeQueue& queue : own.tree->queues()) {
      if (&queue == &own || !queue.takes_part() || !queue.is_strict()) {
        continue;
      }
      const Offer offer = offer_of(books_, queue, inquiry_.now.wall, Budget(books_.meter(), 1));
      if (!offer.entry || offer.entry->judgement.can_act() || !is_shielded(*offer.entry, own))
        continue;
      return conclude(reason::waiting_for_quota,
                      fmt::format("The quota that it could use is kept for {}, the head of the "
                                  "StrictFIFO cluster queue {}.",
                                  mention(inquiry_, offer.entry->unit->key()), queue.book->name));
    }
    conclude(reason::pending_evaluation,
             "Nothing is short: admission is still working through recent changes.");
  }

  bool is_shielded(const Entry& head, const TreeQueue& own) const {
    const Needs wanted = judge({books_, own, unit_}).assignment.needs;
    return std::ranges::any_of(shield_of(head), [&](const Need& kept) {
      return kept.amount > 0 && std::ranges::any_of(wanted, [&](const Need& need) {
               return need.cell->pair == kept.cell->pair;
             });
    });
  }

  void explain_shortage(const Contender& contender, const Judgement& judgement) {
    const Assignment& assignment = judgement.assignment;
    if (!assignment.misfit && fits(assignment.needs, UsageKind::Planned)) {
      std::vector<Pair> pairs;
      for (const Cell* cell : assignment.contested) pairs.push_back(cell->pair);
      found_.victims = evicted_from(*contender.queue.tree, pairs);
      return conclude(reason::waiting_for_quota,
                      "The quota that it needs is on its way back from evicted units, which have "
                      "not been released yet.");
    }
    const auto choice = std::ranges::find_if(found_.choices, lacks);
    if (choice == found_.choices.end()) {
      return conclude(reason::waiting_for_quota,
                      "Its pod sets do not fit together in the flavors that are tried for them.");
    }
    const FlavorStanding& flavor = choice->flavors[*choice->nearest];
    const ResourceStanding& resource = scarcest(flavor);
    conclude(reason::waiting_for_quota,
             fmt::format("It needs {}, and {} leaves it {} in flavor {}{}{}.",
                         worded(resource.name, resource.requested), limit_of(resource),
                         resource.free == 0 ? "none"
                                            : "only " + format_amount(resource.name, resource.free),
                         flavor.name, about_other_flavors(*choice),
                         about_devices({flavor.name, resource.name})));
    found_.notes.push_back(why_no_victims(contender.queue, flavor));
    if (auto passed = note_on_being_passed(inquiry_, contender, flavor)) {
      found_.notes.push_back(std::move(*passed));
    }
  }

  std::string why_no_victims(const TreeQueue& queue, const FlavorStanding& flavor) const {
    const Preemption& policies = queue.spec->preemption;
    const bool reclaims = policies.reclaim_within_cohort != PreemptionPolicy::Never;
    const auto is_its_own = [&](const ResourceStanding& resource) {
      return fits_nominal_quota(
          {queue.node->find({flavor.name, resource.name}), resource.requested});
    };
    if (!reclaims && queue.node->parent != nullptr &&
        std::ranges::all_of(flavor.resources, is_its_own)) {
      return fmt::format(
          "It is within the nominal quota of cluster queue {}, which others have "
          "borrowed; reclaimWithinCohort is Never, so that is not taken back.",
          queue.book->name);
    }
    if (!reclaims && policies.within_cluster_queue == PreemptionPolicy::Never) {
      return fmt::format("Cluster queue {} does not preempt.", queue.book->name);
    }
    if (status_.has_preempted) {
      return "It has preempted before, and may not again until something changes in its cohort "
             "tree.";
    }
    const bool spares = std::ranges::any_of(queue.tree->queues(), [](const TreeQueue& member) {
      return member.book->minimum_run_time.has_value();
    });
    return fmt::format(
        "It cannot preempt: the policies of cluster queue {} allow no set of victims "
        "that frees enough{}.",
        queue.book->name, spares ? ", sparing those within their minimum run time" : "");
  }

  const Inquiry& inquiry_;
  Books& books_;
  const Object& unit_;
  const UnitStatus& status_;
  Diagnosis found_;
};

}  // namespace

Diagnosis diagnose(const Inquiry& inquiry, Books& books, const Object& unit) {
  Diagnosis found = Diagnostician(inquiry, books, unit).run();
  add_progress(inquiry, books, unit, found);
  return found;
}

}  // namespace sluice::explain
