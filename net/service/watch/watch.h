#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/model/change.h"
#include "engine/model/filter.h"
#include "net/protocol/api.h"

namespace sluice::service {

using api::Sight;

// Where the APIs keep their encodings of a change, so that all subscribers share one.
enum class Encoding : std::uint8_t { Native, NativeWhole, Json, JsonOtherGroup };
using Encodings = std::array<std::string, 4>;

// Valid only during the call that delivers it.
struct Event {
  Sight sight = Sight::Existing;
  const Change* change = nullptr;  // In a snapshot, only its `object` is set.
  std::string_view record;         // The codec's record of the change if it is at hand, else empty.
  Encodings* encodings = nullptr;

  // Empty until some subscriber fills it.
  std::string& cached(Encoding which) const {
    return (*encodings)[static_cast<std::size_t>(which)];
  }
};

// Receives a watch's events. Any call may destroy the watch, and the sink with it.
class WatchSink {
 public:
  WatchSink() = default;
  WatchSink(const WatchSink&) = delete;
  WatchSink& operator=(const WatchSink&) = delete;
  virtual ~WatchSink() = default;

  // Once, after any snapshot and before any change: the changes after `revision` follow.
  virtual void on_start(Revision revision) = 0;
  // All the matching changes of one transaction, or a part of the snapshot. Never empty.
  virtual void on_events(std::span<const Event> events) = 0;
  // Every matching change up to `revision` has been delivered. Comes every few seconds while the
  // head moves past the watch's last event.
  virtual void on_bookmark(Revision revision) = 0;
  virtual bool wants_bookmarks() const { return true; }
  // If not, it shows a definition only where that is new to its client. The objects of other events
  // may then lack their large fields. The answer must not change.
  virtual bool shows_every_definition() const { return true; }
  // The last call. Expired if the position is not among the kept revisions, which includes those
  // of the future and of another incarnation. Unavailable at shutdown.
  virtual void on_end(const Error& why) = 0;

  // While this holds the sink gets no events, and the watch falls behind at no cost in memory.
  // Call Watch::resume() when it may have stopped holding.
  virtual bool full() const = 0;
};

// Destroying it ends the watch with no further call to its sink. A watch outlasts a failed write:
// it goes on without a gap after recovery.
class Watch {
 public:
  Watch() = default;
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  virtual ~Watch() = default;

  // Cheap if the watch is not behind. Events follow later, not within the call.
  virtual void resume() = 0;
  // Every matching change up to here has been delivered. Empty before on_start.
  virtual std::optional<Revision> position() const = 0;
};

}  // namespace sluice::service
