#include "tools/gate/cluster/election.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "engine/model/syntax.h"
#include "tools/gate/cluster/pause.h"

namespace sluice::gate::cluster {
namespace {

Resource leases() { return {"coordination.k8s.io", "v1", "leases"}; }

}  // namespace

Election::Election(Connection connection, ElectionOptions options)
    : connection_(std::move(connection)),
      options_(std::move(options)),
      thread_([this](const std::stop_token& stop) { stand(stop); }) {}

bool Election::leading() const {
  const std::lock_guard lock(mutex_);
  return Clock::now() < leading_until_;
}

bool Election::wait_to_lead(const std::stop_token& stop) const {
  std::unique_lock lock(mutex_);
  return elected_.wait(lock, stop, [this] { return Clock::now() < leading_until_; });
}

void Election::lead_until(Clock::time_point end) {
  const std::lock_guard lock(mutex_);
  leading_until_ = end;
  elected_.notify_all();
}

Result<bool> Election::try_to_hold(Client& client) {
  const std::string path = leases().path(options_.space, options_.name);
  auto stored = client.get(path);
  if (!stored && stored.error().code != Code::NotFound) return tl::unexpected(stored.error());
  Json lease = stored.value_or(Json::object());
  if (const Text version = lease["metadata"]["resourceVersion"].text(); version != seen_version_) {
    seen_version_ = version;
    seen_at_ = Clock::now();
  }
  lease.edit("metadata").set("name", Json::string(options_.name));
  Json& spec = lease.edit("spec");
  const Json now = Json::string(
      format_timestamp(std::chrono::floor<Duration>(std::chrono::system_clock::now()), 6));
  if (const Text holder = spec["holderIdentity"].text(); holder != options_.identity) {
    const std::chrono::seconds theirs(spec["leaseDurationSeconds"].to_integer().value_or(0));
    if (!holder.empty() && Clock::now() < seen_at_ + theirs) return false;
    const std::int64_t transitions = spec["leaseTransitions"].to_integer().value_or(-1) + 1;
    spec.set("holderIdentity", Json::string(options_.identity))
        .set("acquireTime", now)
        .set("leaseTransitions", Json::integer(transitions));
  }
  spec.set("renewTime", now).set("leaseDurationSeconds", Json::integer(options_.lease.count()));
  const auto written =
      stored ? client.replace(path, lease) : client.create(leases().path(options_.space), lease);
  if (written) return true;
  const Code code = written.error().code;
  if (code == Code::Conflict || code == Code::AlreadyExists) return false;
  return tl::unexpected(written.error());
}

void Election::resign() {
  lead_until({});
  Client client(connection_, {}, std::chrono::seconds(2));
  const std::string path = leases().path(options_.space, options_.name);
  auto lease = client.get(path);
  if (!lease || (*lease)["spec"]["holderIdentity"].text() != options_.identity) return;
  lease->edit("spec").take("holderIdentity");
  if (client.replace(path, *lease)) spdlog::info("gave up the lead");
}

void Election::stand(const std::stop_token& stop) {
  const Duration lease = options_.lease;
  Client client(connection_, stop, lease / 2);
  bool led = false;
  std::string last_failure;
  do {
    const auto asked_at = Clock::now();
    const Result<bool> held = try_to_hold(client);
    if (held) {
      lead_until(*held ? asked_at + lease * 3 / 4 : Clock::time_point());
      last_failure.clear();
    } else if (!stop.stop_requested() && held.error().message != last_failure) {
      last_failure = held.error().message;
      spdlog::warn("cannot hold the lease {}/{}: {}", options_.space, options_.name,
                   printable(last_failure));
    }
    if (const bool leads = leading(); std::exchange(led, leads) != leads) {
      spdlog::info("{} as {}", leads ? "leading" : "no longer leading", options_.identity);
    }
  } while (pause(stop, led && last_failure.empty() ? lease / 4 : lease / 16));
  resign();
}

}  // namespace sluice::gate::cluster
