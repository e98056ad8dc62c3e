#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "net/service/alarms.h"
#include "net/service/pipeline.h"

namespace sluice::service {

// Requests that wait for something about a key, in the order in which they came, until they get a
// T, time out or are cancelled. A Request has a `key` and a `timeout`.
template <class Request, class T>
class Lobby {
 public:
  struct Guest {
    Request request;
    Return<T> to;
    Ticket ticket{};
    std::optional<Alarm> alarm;
  };
  using Verdict = std::optional<Result<T>>;  // Empty: go on waiting.

  Lobby(Alarms& alarms, Pipeline& pipeline) : alarms_(alarms), pipeline_(pipeline) {}

  bool empty() const { return lines_.empty(); }
  bool awaits(const Key& key) const { return lines_.contains(key); }

  std::vector<Key> keys() const {
    std::vector<Key> all;
    all.reserve(lines_.size());
    for (const auto& line : lines_) all.push_back(line.first);
    return all;
  }

  void enter(Request request, Return<T> to, Ticket ticket) {
    if (seats_.size() >= limits::waits_max) {
      return pipeline_.answer(
          std::move(to),
          fail(Code::Unavailable, fmt::format("{} requests are waiting already", seats_.size())));
    }
    const auto line = lines_.try_emplace(request.key).first;
    Guest& guest = line->second.emplace_back();
    guest.request = std::move(request);
    guest.to = std::move(to);
    guest.ticket = ticket;
    const Caller* const caller = guest.to.caller.get();
    seats_.emplace(Name{caller, ticket}, Seat{line, std::prev(line->second.end())});
    if (const std::optional<Duration> timeout = guest.request.timeout) {
      guest.alarm.emplace(alarms_, [this, caller, ticket] { time_out(*caller, ticket); });
      guest.alarm->set_in(std::clamp(*timeout, Duration{}, timeout_max));
    }
  }

  // Asks `judge` about those who wait for the key. It stops at one who must wait on if
  // `all_must_wait`.
  template <class Judge, class Predicate>
  void serve(const Key& key, Judge judge, Predicate all_must_wait) {
    const auto line = lines_.find(key);
    if (line == lines_.end()) return;
    auto guest = line->second.begin();
    for (std::size_t left = line->second.size(); left > 0; --left) {
      const auto current = guest++;
      if (Verdict verdict = judge(*current)) {
        dismiss({line, current}, std::move(*verdict));
      } else if (all_must_wait()) {
        return;
      }
    }
  }

  void time_out(const Caller& caller, Ticket ticket) {
    const auto seat = seats_.find({&caller, ticket});
    if (seat == seats_.end()) return;
    dismiss(seat->second,
            fail(Code::Timeout, "timed out waiting for " + to_string(seat->second.line->first)));
  }

  void refuse(const Caller& caller, const Error& why) {
    auto seat = seats_.lower_bound({&caller, Ticket{}});
    while (seat != seats_.end() && seat->first.first == &caller) {
      dismiss((seat++)->second, tl::unexpected(why));
    }
  }

  void refuse_all(const Error& why) {
    while (!empty()) dismiss({lines_.begin(), lines_.begin()->second.begin()}, tl::unexpected(why));
  }

 private:
  using Lines = std::map<Key, std::list<Guest>>;
  using Name = std::pair<const Caller*, Ticket>;
  struct Seat {
    typename Lines::iterator line;
    typename std::list<Guest>::iterator guest;
  };

  // Keeps a deadline from overflowing.
  static constexpr Duration timeout_max = std::chrono::years(100);

  void dismiss(Seat seat, Result<T> result) {
    seats_.erase({seat.guest->to.caller.get(), seat.guest->ticket});
    pipeline_.answer(std::move(seat.guest->to), std::move(result));
    seat.line->second.erase(seat.guest);
    if (seat.line->second.empty()) lines_.erase(seat.line);
  }

  Alarms& alarms_;
  Pipeline& pipeline_;
  Lines lines_;
  std::map<Name, Seat> seats_;
};

}  // namespace sluice::service
