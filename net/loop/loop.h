#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "engine/model/time.h"

// An event loop and what runs on it. Everything belongs to the loop's thread unless it says
// otherwise, and must be destroyed before the loop. Once destroyed it calls nothing, and its own
// callback may destroy it.
namespace sluice {

class Loop {
 public:
  Loop();  // Makes the process ignore SIGPIPE.
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();  // Drops the tasks that have not run.

  void run();  // Until stop(). It may be called again.
  void stop();

  // From any thread. Tasks run in order; many may share one wake-up.
  void post(std::function<void()> task);

  // Runs the task when this turn's input and timers have been handled: before the streams are
  // flushed and the loop sleeps. The task may defer others, which run in the same turn.
  void defer(std::function<void()> task);

  // After each turn, tells how long it worked: all of it but the wait for input. It causes no turn.
  void time_turns(std::function<void(Duration)> on_turn);

  // What all its streams may hold unsent, in place of limits::unsent_bytes_max. Before any opens.
  void limit_unsent(std::size_t bytes);

  struct State;  // For this folder's sources.
  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

class Timer {
 public:
  Timer(Loop& loop, std::function<void()> on_due);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  // Fires once, never early and never within this call. It replaces any earlier start. A delay is
  // rounded up to milliseconds; with none, the loop does not sleep first.
  void start(Duration delay);
  void stop();
  bool running() const;

 private:
  struct State;
  State* state_;  // libuv frees it.
};

// Handles a signal on the loop for as long as it lives.
class Signal {
 public:
  Signal(Loop& loop, int number, std::function<void()> on_signal);
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal();

 private:
  struct State;
  State* state_;  // libuv frees it.
};

}  // namespace sluice
