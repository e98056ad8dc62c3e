#include "tests/stress/bystander.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <random>
#include <span>
#include <thread>

#include "net/loop/descriptors.h"
#include "tests/support/footprint.h"

namespace sluice::test {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds bystander_pace(10);
// Of address space, which the allocator keeps long after it has given the memory back.
constexpr std::size_t memory_cap_bytes = 2048 * limits::mib;

std::string spread_of(std::span<Clock::duration> times) {
  if (times.empty()) return "no rounds";
  std::ranges::sort(times);
  const auto at_percent = [&](std::size_t percent) {
    return std::chrono::duration<double, std::milli>(times[(times.size() - 1) * percent / 100])
        .count();
  };
  return fmt::format("median {:.1f} ms, 99th percentile {:.1f} ms, longest {:.1f} ms of {} rounds",
                     at_percent(50), at_percent(99), at_percent(100), times.size());
}

Arguments under_memory_cap() {
  if (sanitized) return {};
  return {"prlimit", fmt::format("--data={}", memory_cap_bytes)};
}

}  // namespace

Bystander::Bystander(const KubeServer& server)
    : times_(std::async(std::launch::async, [this, &server] { return play(server); })) {
  await_rounds(rounds_alone_);
}

Bystander::~Bystander() {
  leaving_ = true;
  if (!times_.valid()) return;
  try {
    Times times = times_.get();
    print_figure("bystander, alone: ", spread_of(std::span(times).first(rounds_alone_)));
    print_figure("bystander, in the crowd: ", spread_of(std::span(times).subspan(rounds_alone_)));
  } catch (const std::exception& failure) {
    ADD_FAILURE() << "the bystander was not served: " << failure.what();
  }
}

// Each of the bystander's calls has a deadline, so this ends.
void Bystander::await_rounds(std::size_t count) {
  for (const std::size_t goal = rounds_ + count; rounds_ < goal;) {
    if (times_.wait_for(bystander_pace / 2) == std::future_status::ready) times_.get();
  }
}

// It does not reconnect, so losing a connection counts as a failure.
Bystander::Times Bystander::play(const KubeServer& server) {
  client::Client client = must(client::Client::connect(
      {.server = server.address(), .timeout = wait_limit, .reconnect = false}));
  const std::unique_ptr<http::Client> http = server.connect();
  const std::string deletion =
      http::format_request("DELETE", kueue + "/namespaces/bystander/workloads/own");
  std::size_t deletions = 0;
  const auto count_deletions = [&](std::span<const client::Event> events) {
    deletions += std::ranges::count(events, api::Sight::Deleted, &client::Event::sight);
  };
  client.watch({.filter = {.kind = Kind::Unit, .ns = "bystander"}}, {.on_events = count_deletions});

  Times times;
  for (; !leaving_; ++rounds_) {
    const Clock::time_point start = Clock::now();
    must(client.perform(create(unit("own").in_namespace("bystander"))));
    const http::Message answer = must(http->call(deletion));
    if (answer.status != 200) throw std::runtime_error(answer.body);
    poll_until(client, [&] { return deletions > rounds_; });
    times.push_back(Clock::now() - start);
    std::this_thread::sleep_until(start + bystander_pace);
  }
  return times;
}

WithBystander::WithBystander() : server({}, under_memory_cap()) {}

WithBystander::~WithBystander() {
  EXPECT_FALSE(HasFailure()) << "the server's log:\n" << server.process().err();
}

bool WithBystander::allow_connections(std::size_t count) {
  allow_all_descriptors();
  rlimit files{};
  return getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur >= count + 512;
}

Peer& WithBystander::greeted_peer() {
  Peer& peer = silent_peer();
  peer.greet();
  return peer;
}

http::Client& WithBystander::http_peer() { return *http_peers.emplace_back(server.connect()); }

void WithBystander::expect_peak_memory_below(std::size_t mib) {
  const std::size_t peak = in_mib(peak_resident_bytes(server.process().pid()));
  print_figure("peak memory: ", peak, " MiB");
  EXPECT_TRUE(sanitized || peak < mib) << "the server took " << peak << " MiB";
}

UnitBuilder heavy_unit(std::string_view name, std::size_t bytes) {
  static const std::string noise = [] {
    std::string text(2 * limits::mib, 0);
    std::minstd_rand random;
    for (char& byte : text) byte = static_cast<char>(random());
    return text;
  }();
  return unit(name).with([&](UnitSpec& spec) { spec.payload = noise.substr(0, bytes); });
}

bool has_input(int descriptor, std::chrono::milliseconds within) {
  pollfd wanted{descriptor, POLLIN, 0};
  return poll(&wanted, 1, static_cast<int>(within.count())) > 0;
}

}  // namespace sluice::test
