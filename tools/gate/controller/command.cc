#include "tools/gate/controller/command.h"

#include <fmt/core.h>
#include <spdlog/sinks/stdout_sinks.h>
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
#include <utility>

#include "engine/model/syntax.h"
#include "storage/codec/json/yaml.h"
#include "tools/command/output.h"
#include "tools/gate/controller/controller.h"
#include "tools/gate/controller/probes.h"
#include "tools/gate/controller/rbac.h"
#include "tools/gate/webhook/webhook.h"

namespace sluice::gate {
namespace {

using namespace std::chrono_literals;

struct GateFlags {
  std::string kubeconfig;
  std::string context;
  std::string space;
  std::string config;
  std::optional<Address> metrics;
  std::optional<Address> webhook;
  WebhookOptions webhook_options;
  bool print_rbac = false;
  bool leader_elect = true;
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

Result<> check_flags(const GateFlags& flags) {
  if (!flags.context.empty() && flags.kubeconfig.empty()) {
    return usage_error("--context needs --kubeconfig");
  }
  if (!flags.webhook_options.service.empty() && !flags.webhook) {
    return usage_error("--webhook-service needs --webhook");
  }
  if (flags.lease < 1s || flags.lease > 1h || flags.lease % 1s != 0s) {
    return usage_error("--lease must be whole seconds, from 1s to 1h");
  }
  return {};
}

Result<> add_configured_kinds(std::string_view text, manifests::KindTable& kinds) {
  const auto documents = codec::parse_yaml(text);
  SLUICE_TRY(documents);
  for (const codec::Document& document : *documents) {
    const auto at_line = [&](std::string_view field, const std::string& message) {
      return fail(Code::Invalid,
                  fmt::format("line {}: {}", document.lines.line_of(field), message));
    };
    if (!document.value.is_object()) return at_line({}, "expected a map with the key \"kinds\"");
    for (const auto& member : document.value.members()) {
      if (member.name == "kinds") continue;
      return at_line(member.name,
                     "unknown key " + quote(member.name) + suggestion(member.name, {"kinds"}));
    }
    if (const Result<> added = kinds.add(document.value["kinds"]); !added) {
      return at_line(added.error().field, to_string(added.error()));
    }
  }
  return {};
}

Result<> read_config(const std::string& path, manifests::KindTable& kinds) {
  if (path.empty()) return {};
  const auto text = cluster::read_trimmed(path);
  SLUICE_TRY(text);
  const Result<> added = add_configured_kinds(*text, kinds);
  return added ? added : fail(Code::Invalid, path + ": " + added.error().message);
}

Result<> print_rbac(const GateFlags& flags) {
  if (flags.space.empty()) return usage_error("--print-rbac needs --namespace");
  manifests::KindTable kinds;
  SLUICE_TRY(read_config(flags.config, kinds));
  print(rbac_manifest(kinds, flags.space));
  return {};
}

Result<cluster::Connection> find_cluster(const GateFlags& flags) {
  if (!flags.kubeconfig.empty()) return cluster::read_kubeconfig(flags.kubeconfig, flags.context);
  auto found = cluster::read_service_account();
  if (!found && found.error().code == Code::NotFound) {
    return usage_error("--kubeconfig is required outside a pod");
  }
  return found;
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
      .workers = flags.workers};
  SLUICE_TRY(read_config(flags.config, options.kinds));
  const auto connection = find_cluster(flags);
  SLUICE_TRY(connection);
  options.cluster = *connection;
  if (!flags.space.empty()) options.cluster.home_namespace = flags.space;
  if (flags.leader_elect) {
    options.election = {options.cluster.home_namespace, "sluice-gate", replica_identity(),
                        std::chrono::floor<std::chrono::seconds>(flags.lease)};
  }
  return options;
}

Result<std::unique_ptr<Webhook>> start_webhook(const GateFlags& flags,
                                               const ControllerOptions& controller) {
  if (!flags.webhook) return nullptr;
  WebhookOptions options = flags.webhook_options;
  options.listen = *flags.webhook;
  options.own_namespace = controller.cluster.home_namespace;
  options.kinds = controller.kinds;
  options.call = [api =
                      std::make_shared<cluster::Client>(controller.cluster, std::stop_token(), 5s)](
                     const std::string& method, const std::string& path, const codec::Json& body) {
    if (method == "GET") return api->get(path);
    return method == "POST" ? api->create(path, body) : api->replace(path, body);
  };
  return Webhook::start(std::move(options));
}

Result<> run_gate(const GateFlags& flags, const Invocation& invocation) {
  if (flags.print_rbac) return print_rbac(flags);
  const auto options = controller_options(flags, invocation);
  SLUICE_TRY(options);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("sluice-gate"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);

  Loop loop;
  Timer stop(loop, [&] { loop.stop(); });
  const auto on_signal = [&] { stop.start(stop.running() ? 0s : flags.shutdown_delay); };
  const Signal terminate(loop, SIGTERM, on_signal);
  const Signal interrupt(loop, SIGINT, on_signal);

  std::unique_ptr<Webhook> webhook;
  std::optional<Controller> controller;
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
  auto started = start_webhook(flags, *options);
  SLUICE_TRY(started);
  webhook = *std::move(started);
  spdlog::info("watching the cluster at {}", options->cluster.server);
  controller.emplace(*options);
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
      .options =
          {{"--kubeconfig", "FILE", "The cluster (default: the pod's service account)",
            into(flags->kubeconfig)},
           {"--context", "NAME", "The kubeconfig's context (default: its current one)",
            into(flags->context)},
           {"--namespace", "NAME",
            "For the gate's Lease and Secret (default: the context's or the pod's)",
            into(flags->space)},
           {"--config", "FILE", "Further kinds of job, as YAML or JSON", into(flags->config)},
           {"--print-rbac", "",
            "Print a service account with the permissions that it needs, and exit",
            into(flags->print_rbac)},
           {"--webhook", "HOST:PORT", "Hold jobs as they are created, by a webhook served here",
            into_host_and_port(flags->webhook)},
           {"--webhook-service", "NAME",
            "The Service whose port 443 leads to --webhook (default: none, so it is dialled)",
            into(flags->webhook_options.service)},
           {"--webhook-certificate-life", "DURATION",
            "How long each of the webhook's certificates is valid (default: 365d)",
            into(flags->webhook_options.certificate_life)},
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
            into(flags->shutdown_delay)}},
      .uses_server = true,
      .run = [flags](Invocation& invocation) { return run_gate(*flags, invocation); }};
}

}  // namespace sluice::gate
