#include "tools/bench/scenarios/subscriber_pool.h"

#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "net/address/address.h"
#include "net/loop/descriptors.h"
#include "net/protocol/requests.h"
#include "net/protocol/responses.h"
#include "storage/codec/record.h"
#include "tools/bench/harness/scenario.h"

namespace sluice::bench {
namespace {

constexpr std::uint64_t hello_id = 1;
constexpr std::uint64_t first_watch_id = 2;

tl::unexpected<Error> subscriber_failure() {
  return fail(Code::Io,
              "a subscriber's connection failed: " + std::generic_category().message(errno));
}

}  // namespace

Result<> EventCount::count(Revision revision, Kind kind, Cause cause) {
  const bool filtered = filter.kind || !filter.queue.empty();
  if (filtered ? revision <= last : revision != next(last)) {
    return fail(Code::Invalid, fmt::format("a subscriber got revision {} after {}",
                                           number(revision), number(last)));
  }
  last = revision;
  ++events;
  if (kind != Kind::Unit) return {};
  if (cause == Cause::Created) ++created;
  if (cause == Cause::Admitted) ++admitted;
  if (cause == Cause::Finished) ++finished;
  return {};
}

Result<> EventCount::check() const {
  SLUICE_TRY(expect_count("creation events", created, units));
  SLUICE_TRY(expect_count("admission events", admitted, units));
  return expect_count("finish events", finished, units);
}

Result<std::unique_ptr<SubscriberPool>> SubscriberPool::start(const Server& server,
                                                              std::vector<EventCount>& counts,
                                                              std::size_t connections) {
  allow_all_descriptors();
  std::unique_ptr<SubscriberPool> pool(new SubscriberPool(counts));
  SLUICE_TRY(pool->subscribe(server, connections));
  while (pool->started_ < counts.size()) SLUICE_TRY(pool->read_some());
  return pool;
}

SubscriberPool::SubscriberPool(std::vector<EventCount>& counts)
    : counts_(counts),
      input_(std::size_t{256} << 10, '\0'),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      incomplete_(std::ranges::count(counts, false, &EventCount::complete)) {}

SubscriberPool::~SubscriberPool() {
  for (const Connection& connection : connections_) close(connection.descriptor);
  close(epoll_);
}

Result<> SubscriberPool::subscribe(const Server& server, std::size_t connections) {
  const auto addresses = resolve({.path = server.socket()});
  SLUICE_TRY(addresses);
  const std::string& address = addresses->front();
  connections_.resize(connections);
  for (std::size_t at = 0; at < connections; ++at) {
    std::string requests;
    SLUICE_TRY(protocol::append_request(requests, hello_id, protocol::Hello{}));
    for (std::size_t index = at; index < counts_.size(); index += connections) {
      SLUICE_TRY(protocol::append_request(requests, first_watch_id + index,
                                          api::Watch{counts_[index].filter}));
    }
    const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    connections_[at].descriptor = descriptor;
    epoll_event interest{EPOLLIN, {.u64 = at}};
    if (descriptor < 0 ||
        connect(descriptor, reinterpret_cast<const sockaddr*>(address.data()),
                static_cast<socklen_t>(address.size())) != 0 ||
        send(descriptor, requests.data(), requests.size(), MSG_NOSIGNAL) != std::ssize(requests) ||
        epoll_ctl(epoll_, EPOLL_CTL_ADD, descriptor, &interest) != 0) {
      return subscriber_failure();
    }
  }
  return {};
}

Result<> SubscriberPool::follow() {
  while (incomplete_ > 0) SLUICE_TRY(read_some());
  return {};
}

Result<> SubscriberPool::read_some() {
  std::array<epoll_event, 1024> ready;
  const int count = epoll_wait(epoll_, ready.data(), ready.size(), -1);
  if (count < 0 && errno != EINTR) return subscriber_failure();
  for (int at = 0; at < count; ++at) SLUICE_TRY(read(connections_[ready[at].data.u64]));
  return {};
}

// One buffer serves all connections, so that it stays in the processor's cache.
Result<> SubscriberPool::read(Connection& connection) {
  const std::size_t kept = connection.partial.copy(input_.data(), input_.size());
  const ssize_t got = recv(connection.descriptor, input_.data() + kept, input_.size() - kept, 0);
  if (got < 0) return subscriber_failure();
  if (got == 0) return fail(Code::Unavailable, "the server has closed a subscriber's connection");
  const std::string_view bytes(input_.data(), kept + got);
  const auto used = take_responses(bytes);
  SLUICE_TRY(used);
  connection.partial = bytes.substr(*used);
  return {};
}

Result<std::size_t> SubscriberPool::take_responses(std::string_view bytes) {
  std::size_t used = 0;
  while (used < bytes.size()) {
    const auto received = protocol::read_response(bytes.substr(used));
    SLUICE_TRY(received);
    if (received->size == 0) break;
    used += received->size;
    const protocol::Response& response = received->response;
    if (const auto* failure = std::get_if<protocol::Failure>(&response)) {
      return tl::unexpected(failure->error);
    }
    if (received->id == hello_id) continue;
    EventCount& seen = counts_.at(received->id - first_watch_id);
    if (const auto* start = std::get_if<protocol::Started>(&response)) {
      seen.last = start->revision;
      ++started_;
    } else if (const auto* events = std::get_if<protocol::Events>(&response)) {
      const bool was_complete = seen.complete();
      for (const protocol::EncodedEvent& event : *events) {
        const auto header = codec::peek_record(event.record);
        SLUICE_TRY(header);
        SLUICE_TRY(seen.count(header->revision, header->kind, header->cause));
      }
      if (!was_complete && seen.complete()) --incomplete_;
    }
  }
  return used;
}

}  // namespace sluice::bench
