#include "tools/gate/controller/command.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <utility>

#include "tools/command/output.h"
#include "tools/gate/controller/controller.h"
#include "tools/gate/controller/default_queues.h"
#include "tools/gate/controller/namespaces.h"
#include "tools/gate/controller/probes.h"
#include "tools/gate/controller/rbac.h"
#include "tools/gate/install/cluster_flags.h"
#include "tools/gate/install/kueue.h"
#include "tools/gate/webhook/webhook.h"
#include "tools/manifests/manifests.h"

namespace sluice::gate {
namespace {

using namespace std::chrono_literals;

struct GateFlags {
  ClusterFlags cluster;
  std::string config;
  std::optional<Address> metrics;
  std::optional<Address> webhook;
  WebhookOptions webhook_options;
  bool print_rbac = false;
  bool leader_elect = true;
  bool follow_namespaces = false;
  bool unit_events = false;
  Duration lease = 6s;
  Duration shutdown_delay{};
  std::size_t workers = ControllerOptions().workers;
};

Reader into_host_and_port(std::optional<Address>& target) {
  return [&target](std::string_view text) -> Result<> {
    const auto address = parse_address(text);
    SLUICE_TRY(address);
    if (address->is_unix()) return fail(Code::Invalid, "must be HOST:PORT");
    target = *address;
    return {};
  };
}

Reader into_service(WebhookOptions& options) {
  return [&options](std::string_view text) -> Result<> {
    const std::size_t colon = text.find(':');
    options.service = text.substr(0, colon);
    if (colon == std::string_view::npos) return {};
    return into(options.service_port, 1, 65535)(text.substr(colon + 1));
  };
}

Result<> check_flags(const GateFlags& flags) {
  if (!flags.webhook_options.service.empty() && !flags.webhook) {
    return usage_error("--webhook-service needs --webhook");
  }
  if (flags.lease < 1s || flags.lease > 1h || flags.lease % 1s != 0s) {
    return usage_error("--lease must be whole seconds, from 1s to 1h");
  }
  return {};
}

Result<> read_config(const std::string& path, manifests::KindTable& kinds) {
  if (path.empty()) return {};
  return manifests::read_kinds(path).map([&](const auto& read) { kinds = *read; });
}

Result<> print_rbac(const GateFlags& flags) {
  if (flags.cluster.space.empty()) return usage_error("--print-rbac needs --namespace");
  manifests::KindTable kinds;
  SLUICE_TRY(read_config(flags.config, kinds));
  print(rbac_manifest(kinds, flags.cluster.space, flags.follow_namespaces,
                      flags.webhook_options.from_kueue));
  return {};
}

std::string replica_identity() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return fmt::format("{}_{:08x}", host.data(), std::random_device()());
}

Result<ControllerOptions> controller_options(const GateFlags& flags, const Invocation& invocation) {
  SLUICE_TRY(check_flags(flags));
  SLUICE_TRY(choose_servers(invocation.server));
  ControllerOptions options{
      .sluice = {.server = invocation.server, .timeout = 5s, .credentials = invocation.credentials},
      .workers = flags.workers,
      .creates_namespaces = !flags.follow_namespaces,
      .unit_events = flags.unit_events,
      .from_kueue = flags.webhook_options.from_kueue};
  SLUICE_TRY(read_config(flags.config, options.kinds));
  const auto connection = flags.cluster.connection();
  SLUICE_TRY(connection);
  options.cluster = *connection;
  if (flags.leader_elect) {
    options.election = {options.cluster.home_namespace, "sluice-gate", replica_identity(),
                        std::chrono::floor<std::chrono::seconds>(flags.lease)};
  }
  return options;
}

Result<std::unique_ptr<Webhook>> start_webhook(const GateFlags& flags,
                                               const ControllerOptions& controller,
                                               FindJob cached_jobs) {
  if (!flags.webhook) return nullptr;
  WebhookOptions options = flags.webhook_options;
  options.listen = *flags.webhook;
  options.own_namespace = controller.cluster.home_namespace;
  options.kinds = controller.kinds;
  const auto api = std::make_shared<cluster::Client>(controller.cluster, std::stop_token(), 5s);
  if (!options.from_kueue) options.may_register = [api] { return install::require_no_kueue(*api); };
  options.call = [api](const std::string& method, const std::string& path,
                       const codec::Json& body) {
    if (method == "GET") return api->get(path);
    return method == "POST" ? api->create(path, body) : api->replace(path, body);
  };
  const auto reader = std::make_shared<cluster::Client>(controller.cluster, std::stop_token(), 2s);
  options.find = {std::move(cached_jobs),
                  [reader](const manifests::KindRow& kind, const Text& ns, const Text& name) {
                    return fresh_job_finder(*reader)(kind, ns, name);
                  }};
  return Webhook::start(std::move(options));
}

Result<> run_gate(const GateFlags& flags, const Invocation& invocation) {
  if (flags.print_rbac) return print_rbac(flags);
  const auto options = controller_options(flags, invocation);
  SLUICE_TRY(options);
  start_logging();

  Loop loop;
  Timer stop(loop, [&] { loop.stop(); });
  const auto on_signal = [&] { stop.start(stop.running() ? 0s : flags.shutdown_delay); };
  const Signal terminate(loop, SIGTERM, on_signal);
  const Signal interrupt(loop, SIGINT, on_signal);

  std::optional<Controller> controller;
  std::unique_ptr<Webhook> webhook;  // It reads the controller's caches, so it goes first.
  const auto why_not_ready = [&]() -> std::string {
    if (stop.running()) return "shutting down";
    // A replica that is ready gets the webhook's calls, which need nothing of sluice.
    if (webhook) return webhook->ready() ? "" : "waiting for the webhook's registration";
    const std::string missing = controller->missing();
    return missing.empty() ? missing : "waiting for " + missing;
  };
  http::Server probes(loop, probe_server({why_not_ready, [&] { return controller->metrics(); }}));
  if (flags.metrics) {
    const auto address = probes.listen(*flags.metrics);
    SLUICE_TRY(address);
    spdlog::info("serving probes and metrics on {}", to_string(*address));
  }
  spdlog::info("watching the cluster at {}", options->cluster.server);
  std::optional<NamespaceFollower> namespaces;
  if (flags.follow_namespaces) namespaces.emplace(options->cluster, options->sluice);
  controller.emplace(*options);
  auto started = start_webhook(flags, *options, controller->job_finder());
  SLUICE_TRY(started);
  webhook = *std::move(started);
  std::jthread default_queues;
  if (webhook) default_queues = follow_default_queues(options->sluice, *webhook);
  loop.run();
  spdlog::info("shutting down");
  return {};
}

}  // namespace

Command command() {
  const auto flags = std::make_shared<GateFlags>();
  return {
      .name = "sluice-gate",
      .summary = "Hold a Kubernetes cluster's jobs back until sluice admits them",
      .example =
          "sluice-gate --kubeconfig admin.kubeconfig --server unix:/run/sluice/sluice.sock\n"
          "sluice-gate --webhook 0.0.0.0:9443 --webhook-service sluice-gate --metrics 0.0.0.0:8081",
      .options = flags->cluster.options_before(
          {{"--config", "FILE", "Further kinds of job, as YAML or JSON", into(flags->config)},
           {"--print-rbac", "",
            "Print a service account with the permissions that it needs, and exit",
            into(flags->print_rbac)},
           {"--follow-namespaces", "",
            "Copy the cluster's namespaces to sluice, with their labels and their deletion",
            into(flags->follow_namespaces)},
           {"--unit-events", "",
            "Also write a job's Events for its unit, if the cluster serves units",
            into(flags->unit_events)},
           {"--webhook", "HOST:PORT", "Hold jobs as they are created, by a webhook served here",
            into_host_and_port(flags->webhook)},
           {"--webhook-service", "NAME[:PORT]",
            "The Service that leads to --webhook, on port 443 unless given (default: none)",
            into_service(flags->webhook_options)},
           {"--webhook-certificate-life", "DURATION",
            "How long each of the webhook's certificates is valid (default: 365d)",
            into(flags->webhook_options.certificate_life)},
           {"--from-kueue", "", "Start although Kueue is installed, in order to take over from it",
            into(flags->webhook_options.from_kueue)},
           {"--metrics", "HOST:PORT", "Serve the probes and metrics here, to anyone",
            into_host_and_port(flags->metrics)},
           {"--leader-elect", "", "Elect one of several replicas; =false for none (default: true)",
            into(flags->leader_elect)},
           {"--lease", "DURATION", "How long a silent leader is waited for (default: 6s)",
            into(flags->lease)},
           {"--workers", "N", "How many jobs to work on at once (default: 8)",
            into(flags->workers, 1, 256)},
           {"--shutdown-delay", "DURATION",
            "After SIGTERM, go on for this long while /readyz fails (default: 0)",
            into(flags->shutdown_delay)}}),
      .uses_server = true,
      .run = [flags](Invocation& invocation) { return run_gate(*flags, invocation); }};
}

}  // namespace sluice::gate
