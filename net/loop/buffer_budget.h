#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <list>

#include "engine/model/limits.h"

namespace sluice::limits {

// Past these, connections are evicted as BufferBudget says. A server with little memory has less.
inline constexpr std::size_t api_receiving_bytes_max = 8 * request_bytes_max;
inline constexpr std::size_t unsent_bytes_max = 256 * mib;

}  // namespace sluice::limits

namespace sluice {

// Bounds the bytes that many connections hold together, by evicting some when there are too many.
//
// First go those that have been stuck for longer than `timeout`, so that nobody can sit on the
// budget. Then go the newest of those that hold more than the average, so that small holders never
// notice, and large ones finish in turn instead of all starting over.
class BufferBudget {
  using Clock = std::chrono::steady_clock;

 public:
  // One connection's part. It must not outlive the budget.
  class Share {
   public:
    // `on_evicted` must free the bytes. It is called from within any share's set(), when this one
    // counts as empty already, and must destroy no share.
    Share(BufferBudget& budget, std::function<void()> on_evicted);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    void set(std::size_t bytes);
    void note_progress();  // It is not stuck, though it may never be empty.

   private:
    friend class BufferBudget;

    BufferBudget& budget_;
    std::function<void()> on_evicted_;
    std::list<Share*>::iterator place_;
    std::size_t bytes_ = 0;
    Clock::time_point since_;
  };

  explicit BufferBudget(std::size_t bytes_max, Clock::duration timeout = std::chrono::seconds(2))
      : bytes_max_(bytes_max), timeout_(timeout) {}

  std::size_t bytes() const { return bytes_; }
  std::size_t bytes_max() const { return bytes_max_; }
  void set_bytes_max(std::size_t bytes) { bytes_max_ = bytes; }  // Before any share holds some.

 private:
  Share& victim() const;

  std::size_t bytes_max_;
  Clock::duration timeout_;
  std::size_t bytes_ = 0;
  // A share moves between these without allocating. Holders are in the order of their `since_`.
  std::list<Share*> holders_;
  std::list<Share*> empty_;
};

}  // namespace sluice
