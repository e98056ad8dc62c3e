#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>

#include "net/client/client.h"
#include "tests/support/builders.h"
#include "tests/support/server.h"

namespace sluice::test {

// The value of a result that a test relies on.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(to_string(result.error()));
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

// Empty for a success.
template <class T>
std::optional<Code> code_of(const Result<T>& result) {
  return result ? std::nullopt : std::optional(result.error().code);
}

inline client::Client connect_to(const std::string& address) {
  return must(client::Client::connect({.server = address, .timeout = wait_limit}));
}

inline void poll_until(client::Client& client, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + wait_limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("waited in vain");
    client.poll(std::chrono::milliseconds(100));
  }
}

// A real server with the queue "q" of four CPUs, and a client of it.
class Connected : public testing::Test {
 public:
  explicit Connected(Arguments flags = {}) : server(std::move(flags)) {
    must(admin.transact(working_queue(cluster_queue("q").cpu(4).preempts())));
  }

  api::OperationReceipt submit(const Box<Definition>& unit) {
    return must(admin.perform(create(unit)));
  }
  void perform(std::string_view unit, Action action) {
    must(admin.perform({unit_key(unit), std::move(action)}));
  }
  ObjectPtr stored(std::string_view unit) { return must(admin.get(unit_key(unit))); }
  Phase phase(std::string_view unit) { return phase_of(*stored(unit)); }
  ObjectPtr await(std::string_view unit, api::Goal goal) {
    return must(admin.call(api::Wait{unit_key(unit), std::move(goal), wait_limit}));
  }

  Server server;
  client::Client admin = connect_to(server.address());
};

}  // namespace sluice::test
