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
class WaitQueue {
 public:
  struct Waiter {
    Request request;
    Return<T> to;
    Ticket ticket{};
    std::optional<Alarm> alarm;
  };
  using Outcome = std::optional<Result<T>>;  // Empty: go on waiting.

  WaitQueue(Alarms& alarms, Pipeline& pipeline) : alarms_(alarms), pipeline_(pipeline) {}

  bool empty() const { return lines_.empty(); }
  bool awaits(const Key& key) const { return lines_.contains(key); }

  std::vector<Key> keys() const {
    std::vector<Key> all;
    all.reserve(lines_.size());
    for (const auto& line : lines_) all.push_back(line.first);
    return all;
  }

  void enter(Request request, Return<T> to, Ticket ticket) {
    if (positions_.size() >= limits::waits_max) {
      return pipeline_.answer(
          std::move(to), fail(Code::Unavailable,
                              fmt::format("{} requests are waiting already", positions_.size())));
    }
    const auto line = lines_.try_emplace(request.key).first;
    Waiter& waiter = line->second.emplace_back();
    waiter.request = std::move(request);
    waiter.to = std::move(to);
    waiter.ticket = ticket;
    const Caller* const caller = waiter.to.caller.get();
    positions_.emplace(Name{caller, ticket}, Position{line, std::prev(line->second.end())});
    if (const std::optional<Duration> timeout = waiter.request.timeout) {
      waiter.alarm.emplace(alarms_, [this, caller, ticket] { time_out(*caller, ticket); });
      waiter.alarm->set_in(std::clamp(*timeout, Duration{}, timeout_max));
    }
  }

  // Asks `judge` about those who wait for the key. It stops at one who must wait on if
  // `all_must_wait`.
  template <class Judge, class Predicate>
  void serve(const Key& key, Judge judge, Predicate all_must_wait) {
    const auto line = lines_.find(key);
    if (line == lines_.end()) return;
    auto waiter = line->second.begin();
    for (std::size_t left = line->second.size(); left > 0; --left) {
      const auto current = waiter++;
      if (Outcome outcome = judge(*current)) {
        dismiss({line, current}, std::move(*outcome));
      } else if (all_must_wait()) {
        return;
      }
    }
  }

  void time_out(const Caller& caller, Ticket ticket) {
    const auto position = positions_.find({&caller, ticket});
    if (position == positions_.end()) return;
    dismiss(position->second, fail(Code::Timeout, "timed out waiting for " +
                                                      to_string(position->second.line->first)));
  }

  void refuse(const Caller& caller, const Error& why) {
    auto position = positions_.lower_bound({&caller, Ticket{}});
    while (position != positions_.end() && position->first.first == &caller) {
      dismiss((position++)->second, tl::unexpected(why));
    }
  }

  void refuse_all(const Error& why) {
    while (!empty()) dismiss({lines_.begin(), lines_.begin()->second.begin()}, tl::unexpected(why));
  }

 private:
  using Lines = std::map<Key, std::list<Waiter>>;
  using Name = std::pair<const Caller*, Ticket>;
  struct Position {
    typename Lines::iterator line;
    typename std::list<Waiter>::iterator waiter;
  };

  // Keeps a deadline from overflowing.
  static constexpr Duration timeout_max = std::chrono::years(100);

  void dismiss(Position position, Result<T> result) {
    positions_.erase({position.waiter->to.caller.get(), position.waiter->ticket});
    pipeline_.answer(std::move(position.waiter->to), std::move(result));
    position.line->second.erase(position.waiter);
    if (position.line->second.empty()) lines_.erase(position.line);
  }

  Alarms& alarms_;
  Pipeline& pipeline_;
  Lines lines_;
  std::map<Name, Position> positions_;
};

}  // namespace sluice::service
