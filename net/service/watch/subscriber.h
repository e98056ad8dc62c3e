#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "net/service/batch.h"
#include "net/service/watch/watch.h"

namespace sluice::service {

// One watch: what it wants, how far it has come, and the delivery of events to its sink.
struct Subscriber : std::enable_shared_from_this<Subscriber> {
  enum class Stage : std::uint8_t {
    Listing,   // Its snapshot.
    Starting,  // It has a position and has not been told.
    Behind,
    Live,  // It is routed each commit as that is published.
    Ended,
  };

  std::uint64_t id = 0;
  api::Watch request;
  WatchSink* sink = nullptr;
  Stage stage = Stage::Starting;
  bool started = false;
  bool scheduled = false;
  bool reading = false;
  bool reads_whole_units = false;
  bool lacks_large_fields = false;    // For its next event, so it must read that from the store.
  std::uint64_t found_by_search = 0;  // The last one of the index, which must not list it twice.

  // Changes up to here are done with. While it is live, so are all that have been published.
  Revision position{};
  Revision told{};                  // The last revision that its sink has heard of.
  std::optional<Key> listing_from;  // The rest of the snapshot, which is as of `position`.
  std::vector<Event> gathered;
  std::vector<std::size_t> cuts;  // Where in `gathered` another transaction starts.

  // Keeps the change for flush() if it is new and matches the filter. All changes until the flush
  // are of one array.
  void gather(const Change& change, std::string_view record, Encodings& encodings,
              const Change* first_of_transaction);
  // Hands over what was gathered, a transaction at a time. False if the sink is full or
  // large fields are lacking, which drops the rest, or if the watch ends.
  bool flush();

  // These give a watch that is not live what it has room for, and move its position.
  bool replay(const Batch& batch);
  bool replay(std::span<const Change> transaction, const storage::Commit* commit = nullptr);
  void list(std::span<const ObjectPtr> objects, const std::optional<Key>& next);
};

}  // namespace sluice::service
