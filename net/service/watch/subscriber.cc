#include "net/service/watch/subscriber.h"

#include <algorithm>

#include "engine/model/large_fields.h"

namespace sluice::service {
namespace {

// A snapshot goes out in parts this small, so that a sink is not filled far past its limit.
constexpr std::size_t listing_objects_max = 64;

std::optional<Sight> sight_of(const Filter& filter, const Change& change) {
  const bool was_in = change.previous && matches(filter, *change.previous);
  const bool is_in = matches(filter, *change.object);
  if (was_in && !is_in) return Sight::Left;
  if (!is_in) return std::nullopt;
  switch (change.type) {
    case ChangeType::Created:
      return Sight::Created;
    case ChangeType::Updated:
      return was_in ? Sight::Updated : Sight::Entered;
    case ChangeType::Deleted:
      if (was_in) return Sight::Deleted;
  }
  return std::nullopt;
}

bool is_too_light(const Event& event, bool shows_every_definition) {
  if (!shows_every_definition && event.sight != Sight::Entered) return false;
  return is_light(*(event.sight == Sight::Left ? event.change->previous : event.change->object));
}

}  // namespace

void Subscriber::gather(const Change& change, std::string_view record, Encodings& encodings,
                        const Change* first_of_transaction) {
  if (change.revision() <= position) return;
  const std::optional<Sight> sight = sight_of(request.filter, change);
  if (!sight) return;
  if (!gathered.empty() && gathered.back().change < first_of_transaction)
    cuts.push_back(gathered.size());
  gathered.push_back({*sight, &change, record, &encodings});
}

bool Subscriber::flush() {
  std::size_t done = 0;
  for (std::size_t turn = 0; done < gathered.size() && stage != Stage::Ended && !sink->full();
       ++turn) {
    const std::size_t end = turn < cuts.size() ? cuts[turn] : gathered.size();
    const std::span<const Event> events = std::span(gathered).subspan(done, end - done);
    lacks_large_fields = std::ranges::any_of(
        events, [this](const Event& event) { return is_too_light(event, reads_whole_units); });
    if (lacks_large_fields) break;
    if (stage != Stage::Listing) position = told = gathered[end - 1].change->revision();
    sink->on_events(events);
    done = end;
  }
  const bool delivered = done == gathered.size();
  gathered.clear();
  cuts.clear();
  if (gathered.capacity() > listing_objects_max) gathered.shrink_to_fit();
  return delivered && stage != Stage::Ended;
}

bool Subscriber::replay(const Batch& batch) {
  std::size_t start = 0;
  for (const std::size_t end : batch.transaction_ends) {
    if (!replay(std::span(batch.changes).subspan(start, end - start), &batch.commit)) return false;
    start = end;
  }
  return true;
}

bool Subscriber::replay(std::span<const Change> transaction, const storage::Commit* commit) {
  if (transaction.back().revision() <= position) return true;
  std::vector<Encodings> encodings(transaction.size());
  for (std::size_t index = 0; index < transaction.size(); ++index) {
    const Change& change = transaction[index];
    std::string_view record;
    if (commit != nullptr) {
      record = commit->records(number(change.revision()) - number(commit->first()));
    }
    gather(change, record, encodings[index], transaction.data());
  }
  if (!flush()) return false;
  position = transaction.back().revision();
  return true;
}

void Subscriber::list(std::span<const ObjectPtr> objects, const std::optional<Key>& next) {
  while (!objects.empty()) {
    const std::size_t count = std::min(objects.size(), listing_objects_max);
    std::vector<Change> changes(count);
    std::vector<Encodings> encodings(count);
    for (std::size_t index = 0; index < count; ++index) {
      changes[index].object = objects[index];
      gathered.push_back({Sight::Existing, &changes[index], {}, &encodings[index]});
    }
    listing_from = objects.front()->key();
    if (!flush()) return;
    objects = objects.subspan(count);
  }
  listing_from = next;
  if (!next) stage = Stage::Starting;
}

}  // namespace sluice::service
