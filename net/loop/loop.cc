#include "net/loop/loop.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "engine/model/check.h"
#include "net/loop/loop_state.h"

namespace sluice {
namespace {

// Longer ones would overflow the clock.
constexpr Duration delay_max = std::chrono::years(100);

void run_tasks(const Loop::State::Tasks& tasks) {
  for (const auto& task : tasks) task();
}

}  // namespace

void Loop::State::end_turn() {
  while (!deferred.empty() || !flushes.empty()) {
    run_tasks(std::exchange(deferred.empty() ? flushes : deferred, {}));
  }
}

std::chrono::nanoseconds Loop::State::busy_clock() {
  return std::chrono::nanoseconds(uv_hrtime() - uv_metrics_idle_time(&loop));
}

Loop::Loop() : state_(std::make_unique<State>()) {
  SLUICE_CHECK(std::signal(SIGPIPE, SIG_IGN) != SIG_ERR);
  SLUICE_CHECK(uv_loop_init(&state_->loop) == 0);
  state_->loop.data = state_.get();

  uv_prepare_init(&state_->loop, &state_->before_sleep);
  uv_prepare_start(&state_->before_sleep, [](uv_prepare_t* handle) {
    State& state = *static_cast<State*>(handle->loop->data);
    state.end_turn();
    if (!state.on_turn) return;
    const auto began = std::exchange(state.turn_began, state.busy_clock());
    state.on_turn(std::chrono::round<Duration>(state.turn_began - began));
  });

  const auto run_posted = [](uv_async_t* handle) {
    State& state = *static_cast<State*>(handle->loop->data);
    State::Tasks tasks;
    {
      const std::lock_guard lock(state.posted_mutex);
      tasks.swap(state.posted);
    }
    run_tasks(tasks);
  };
  SLUICE_CHECK(uv_async_init(&state_->loop, &state_->wake_up, run_posted) == 0);
}

Loop::~Loop() {
  // A task may own a handle, which closes with it.
  state_->posted.clear();
  state_->deferred.clear();
  state_->flushes.clear();
  uv_close(as_handle(state_->before_sleep), nullptr);
  uv_close(as_handle(state_->wake_up), nullptr);
  // Twice, since a stop() that no run has seen takes up the first.
  uv_run(&state_->loop, UV_RUN_NOWAIT);
  uv_run(&state_->loop, UV_RUN_NOWAIT);
  SLUICE_CHECK(uv_loop_close(&state_->loop) == 0);
}

void Loop::run() {
  uv_run(&state_->loop, UV_RUN_DEFAULT);
  state_->end_turn();
}

void Loop::limit_unsent(std::size_t bytes) { state_->unsent.set_bytes_max(bytes); }

void Loop::stop() { uv_stop(&state_->loop); }

void Loop::post(std::function<void()> task) {
  {
    const std::lock_guard lock(state_->posted_mutex);
    state_->posted.push_back(std::move(task));
  }
  uv_async_send(&state_->wake_up);
}

void Loop::defer(std::function<void()> task) { state_->deferred.push_back(std::move(task)); }

void Loop::time_turns(std::function<void(Duration)> on_turn) {
  SLUICE_CHECK(uv_loop_configure(&state_->loop, UV_METRICS_IDLE_TIME) == 0);
  state_->on_turn = std::move(on_turn);
  state_->turn_began = state_->busy_clock();
}

// libuv's timer counts whole milliseconds, so it can fire early, and one that restarts itself with
// no delay keeps the loop from ever looking for input. Hence `due` and `idle`.
struct Timer::State {
  void arm(Duration delay) {
    uv_update_time(timer.loop);
    const auto rounded = std::chrono::ceil<std::chrono::milliseconds>(delay);
    uv_timer_start(&timer, expire<uv_timer_t>, static_cast<std::uint64_t>(rounded.count()), 0);
  }

  template <class Handle>
  static void expire(Handle* handle) {
    State& state = *static_cast<State*>(handle->data);
    uv_idle_stop(&state.idle);
    const auto left = state.due - std::chrono::steady_clock::now();
    if (left > Duration::zero()) {
      state.arm(std::chrono::ceil<Duration>(left));
    } else {
      state.on_due();
    }
  }

  std::function<void()> on_due;
  std::chrono::steady_clock::time_point due;
  uv_timer_t timer{};
  uv_idle_t idle{};
  int open_handles = 2;
};

Timer::Timer(Loop& loop, std::function<void()> on_due) : state_(new State{std::move(on_due)}) {
  uv_timer_init(&loop.state().loop, &state_->timer);
  uv_idle_init(&loop.state().loop, &state_->idle);
  state_->timer.data = state_;
  state_->idle.data = state_;
}

Timer::~Timer() {
  const auto closed = [](uv_handle_t* handle) {
    auto* state = static_cast<State*>(handle->data);
    if (--state->open_handles == 0) delete state;
  };
  uv_close(as_handle(state_->timer), closed);
  uv_close(as_handle(state_->idle), closed);
}

void Timer::start(Duration delay) {
  stop();
  delay = std::clamp(delay, Duration::zero(), delay_max);
  state_->due = std::chrono::steady_clock::now() + delay;
  if (delay == Duration::zero()) {
    uv_idle_start(&state_->idle, State::expire<uv_idle_t>);
  } else {
    state_->arm(delay);
  }
}

void Timer::stop() {
  uv_timer_stop(&state_->timer);
  uv_idle_stop(&state_->idle);
}

bool Timer::running() const {
  return uv_is_active(as_handle(state_->timer)) != 0 || uv_is_active(as_handle(state_->idle)) != 0;
}

struct Signal::State {
  std::function<void()> on_signal;
  uv_signal_t handle{};
};

Signal::Signal(Loop& loop, int number, std::function<void()> on_signal)
    : state_(new State{std::move(on_signal)}) {
  SLUICE_CHECK(uv_signal_init(&loop.state().loop, &state_->handle) == 0);
  state_->handle.data = state_;
  const auto caught = [](uv_signal_t* handle, int) {
    static_cast<State*>(handle->data)->on_signal();
  };
  SLUICE_CHECK(uv_signal_start(&state_->handle, caught, number) == 0);
}

Signal::~Signal() { close_and_delete(state_); }

}  // namespace sluice
