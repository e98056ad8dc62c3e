#include "engine/admission/line.h"

#include <algorithm>
#include <map>
#include <queue>

#include "engine/admission/consumption.h"
#include "engine/admission/turns.h"
#include "engine/books/mix.h"

namespace sluice {
namespace {

// The ready units of a local queue, or those that back off. The line is the merge of all runs.
struct Run {
  const LocalQueueBook* local = nullptr;
  const WaitingUnits* units = nullptr;
  double usage = 0;
  std::size_t start = 0;  // The units before it are on earlier pages.
  std::size_t end = 0;    // While `start` is sought, it is at most this.

  LinePlace place_at(std::size_t rank) const { return {usage, units->find_by_order(rank)->first}; }
  std::size_t count_before(const LinePlace& place) const {
    if (usage != place.usage) return usage < place.usage ? units->size() : 0;
    return units->order_of_key(place.order);
  }
};

void add_runs(const Books& books, const TreeQueue& queue, const LocalQueueBook& local,
              std::vector<Run>& runs) {
  if (local.queued == 0 || !local.is_running()) return;
  const double usage = place_in_line(books, queue, local, {}).usage;
  for (const WaitingUnits* units : {&local.ready.units(), &local.backing_off}) {
    if (!units->empty()) runs.push_back({&local, units, usage, 0, units->size()});
  }
}

// Moves the starts past the first `count` units of the merge, as quickselect would.
void skip(std::vector<Run>& runs, std::size_t count) {
  std::vector<Run*> open;
  open.reserve(runs.size());
  for (Run& run : runs) open.push_back(&run);
  std::vector<std::size_t> ranks;
  for (std::uint64_t step = 1; count > 0 && !open.empty(); ++step) {
    std::size_t width = 0;
    for (const Run* run : open) width += run->end - run->start;
    std::size_t chosen = mix(step) % std::max<std::size_t>(width, 1);
    auto owner = open.begin();
    for (; chosen >= (*owner)->end - (*owner)->start; ++owner) {
      chosen -= (*owner)->end - (*owner)->start;
    }
    const LinePlace pivot = (*owner)->place_at((*owner)->start + chosen);

    ranks.clear();
    std::size_t before = 0;
    for (const Run* run : open) before += ranks.emplace_back(run->count_before(pivot)) - run->start;
    const bool is_skipped = before < count;
    if (is_skipped) {
      ++ranks[owner - open.begin()];
      count -= before + 1;
    }
    for (std::size_t i = 0; i < open.size(); ++i) {
      (is_skipped ? open[i]->start : open[i]->end) = ranks[i];
    }
    std::erase_if(open, [](const Run* run) { return run->start == run->end; });
  }
}

struct Cursor {
  LinePlace place;
  WaitingUnits::const_iterator at;
  const Run* run = nullptr;
  bool operator<(const Cursor& other) const { return place > other.place; }
};

std::vector<Cursor> merge(const std::vector<Run>& runs, std::size_t limit) {
  std::priority_queue<Cursor> heads;
  const auto push = [&](const Run& run, WaitingUnits::const_iterator at) {
    if (at != run.units->end()) heads.push({{run.usage, at->first}, at, &run});
  };
  for (const Run& run : runs) push(run, run.units->find_by_order(run.start));
  std::vector<Cursor> page;
  while (!heads.empty() && page.size() < limit) {
    Cursor taken = page.emplace_back(heads.top());
    heads.pop();
    push(*taken.run, ++taken.at);
  }
  return page;
}

// How many units of the runs come before each of the page's.
std::vector<std::size_t> count_before_each(const std::vector<Run>& runs,
                                           const std::vector<Cursor>& page) {
  std::vector<std::size_t> counts(page.size());
  std::vector<std::size_t> between(page.size() + 1);  // Of the short runs, before each unit.
  for (const Run& run : runs) {
    if (run.units->size() >= page.size()) {
      for (std::size_t i = 0; i < page.size(); ++i) counts[i] += run.count_before(page[i].place);
      continue;
    }
    for (const auto& [order, waiting] : *run.units) {
      const LinePlace place{run.usage, order};
      ++between[std::ranges::upper_bound(page, place, {}, &Cursor::place) - page.begin()];
    }
  }
  std::size_t so_far = 0;
  for (std::size_t i = 0; i < page.size(); ++i) counts[i] += so_far += between[i];
  return counts;
}

const WaitingUnit* first_in(const Indexes& indexes) {
  const WaitingUnit* head = nullptr;
  LinePlace first;
  for (const IndexInLine& each : indexes) {
    const SizeClass* size_class = each.index->first();
    if (size_class == nullptr) continue;
    const LinePlace place{each.usage, size_class->units.begin()->first};
    if (head != nullptr && first < place) continue;
    head = size_class->units.begin()->second;
    first = place;
  }
  return head;
}

}  // namespace

LinePlace place_in_line(const Books& books, const TreeQueue& queue, const LocalQueueBook& local,
                        QueueOrder order) {
  if (!queue.orders_by_usage) return {0, order};
  return {weighted_usage(local, *books.settings().admission_fair_sharing), order};
}

std::size_t count_ahead(const Books& books, const TreeQueue& queue, const LocalQueueBook& local,
                        LinePlace place) {
  std::vector<Run> runs;
  add_runs(books, queue, local, runs);
  std::size_t ahead = 0;
  for (const Run& run : runs) ahead += run.count_before(place);
  return ahead;
}

const WaitingUnit* head_of(const Books& books, const TreeQueue& queue) {
  if (has_parties(queue)) {
    if (const auto indexes = indexes_of(books, queue, Budget(books.meter(), 0))) {
      return first_in(*indexes);
    }
  }
  const SearchIndex* shared = queue.orders_by_usage ? nullptr : queue.book->index.get();
  if (shared != nullptr && shared->is_current()) {
    const SizeClass* first = shared->first();
    return first != nullptr ? first->units.begin()->second : nullptr;
  }
  books.meter().add(Work::Step, queue.book->local_queues.size());
  const WaitingUnit* head = nullptr;
  LinePlace first;
  for (const auto& [key, local] : queue.book->local_queues) {
    if (!local->is_open || local->ready.units().empty()) continue;
    const auto& [order, waiting] = *local->ready.units().begin();
    const LinePlace place = place_in_line(books, queue, *local, order);
    if (head == nullptr || place < first) {
      head = &waiting;
      first = place;
    }
  }
  return head;
}

std::vector<PlacedUnit> page_of_line(const Books& books, const TreeQueue& queue,
                                     const LocalQueueBook* only, std::size_t offset,
                                     std::size_t limit) {
  std::vector<Run> shown;
  if (only != nullptr) add_runs(books, queue, *only, shown);
  if (only != nullptr && offset >= static_cast<std::size_t>(only->queued)) return {};
  std::vector<Run> all;
  for (const auto& [key, local] : queue.book->local_queues) add_runs(books, queue, *local, all);
  if (only == nullptr) shown = all;

  skip(shown, offset);
  std::map<const LocalQueueBook*, std::size_t> ahead_locally;
  for (const Run& run : shown) {
    if (run.start > 0) ahead_locally[run.local] += run.start;
  }
  const std::vector<Cursor> page = merge(shown, limit);
  const std::vector<std::size_t> ahead =
      only != nullptr ? count_before_each(all, page) : std::vector<std::size_t>();
  books.meter().add(Work::Step, all.size() + page.size());
  std::vector<PlacedUnit> placed;
  placed.reserve(page.size());
  for (const Cursor& cursor : page) {
    placed.push_back({cursor.at->second.unit,
                      only != nullptr ? ahead[placed.size()] : offset + placed.size(),
                      ahead_locally[cursor.run->local]++});
  }
  return placed;
}

}  // namespace sluice
