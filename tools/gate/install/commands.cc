#include "tools/gate/install/commands.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>
#include <memory>
#include <utility>

#include "net/loop/loop.h"
#include "tools/command/output.h"
#include "tools/gate/install/certify.h"
#include "tools/gate/install/cluster_flags.h"
#include "tools/gate/install/kueue.h"
#include "tools/gate/install/uninstall.h"
#include "tools/manifests/manifests.h"

namespace sluice::gate::install {
namespace {

using namespace std::chrono_literals;

Result<> keep_certifying(const ClusterFlags& flags, const CertifyOptions& options) {
  if (options.life < 10s || options.life > std::chrono::days(3650)) {
    return usage_error("--life must be from 10s to 3650d");
  }
  const auto connection = flags.connection();
  SLUICE_TRY(connection);
  start_logging();
  cluster::Client api(*connection, {}, 5s);
  Loop loop;
  const Signal terminate(loop, SIGTERM, [&] { loop.stop(); });
  const Signal interrupt(loop, SIGINT, [&] { loop.stop(); });
  std::string last_fault;
  Timer round(loop, [&] {
    const Result<> done =
        certify(api, options, std::chrono::floor<Duration>(std::chrono::system_clock::now()));
    const std::string fault = done ? "" : to_string(done.error());
    if (std::exchange(last_fault, fault) != fault && !done)
      spdlog::warn("will try again: {}", fault);
    round.start(done ? std::min<Duration>(15s, options.life / 20) : 1s);
  });
  round.start({});
  loop.run();
  return {};
}

Command certify_command() {
  const auto flags = std::make_shared<ClusterFlags>();
  const auto o = std::make_shared<CertifyOptions>();
  return {
      .name = "certify",
      .summary = "Keep sluice's certificates in Secrets, and renew them, until it is stopped",
      .example = "sluice-gate certify --host sluice.sluice-system.svc --aggregation",
      .options = flags->options_before(
          {{"--host", "NAME", "A name or address of sluice", into(o->hosts),
            Use::RepeatedAtLeastOnce},
           {"--etcd-host", "NAME", "One of a group's etcd", into(o->etcd_hosts), Use::Repeated},
           {"--life", "DURATION", "How long a certificate is valid (default: 365d)", into(o->life)},
           {"--aggregation", "", "Also make the APIServices trust them", into(o->aggregation)}}),
      .run = [flags, o](Invocation&) { return keep_certifying(*flags, *o); }};
}

Result<> print_kueue(const ClusterFlags& flags) {
  const auto connection = flags.connection();
  SLUICE_TRY(connection);
  cluster::Client api(*connection);
  // Only at the end, so that an import at the other end of a pipe never takes a part for the whole.
  std::string items;
  SLUICE_TRY(export_kueue(api, [&](const codec::Json& object) {
    write_json(items.append(items.empty() ? "\n" : ",\n"), object);
  }));
  print(R"({"apiVersion":"v1","kind":"List","items":[)" + items + "]}\n");
  return {};
}

Command export_command() {
  const auto flags = std::make_shared<ClusterFlags>();
  return {.name = "export-kueue",
          .summary = "Print the objects of a Kueue that has been stopped",
          .example =
              "sluice-gate export-kueue --kubeconfig admin.kubeconfig | sluice store import -f - "
              "--data NEW",
          .options = flags->options_before({}),
          .run = [flags](Invocation&) { return print_kueue(*flags); }};
}

Command uninstall_command() {
  const auto flags = std::make_shared<ClusterFlags>();
  const auto o = std::make_shared<UninstallOptions>();
  const auto read_kinds = [o](std::string_view path) {
    return manifests::read_kinds(std::string(path)).map([&](const auto& read) {
      o->kinds = *read;
    });
  };
  return {
      .name = "uninstall",
      .summary = "Stop the gate, remove what it has registered, and let the jobs go",
      .details =
          "If the cluster has Kueue's CRDs, sluice's objects are copied to them. Otherwise "
          "the jobs that wait are started.",
      .example = "sluice-gate uninstall --kubeconfig admin.kubeconfig --namespace sluice-system",
      .options = flags->options_before(
          {{"--config", "FILE", "Further kinds of job, as YAML or JSON", read_kinds},
           {"--keep-jobs", "", "Leave jobs and pods as they are, and copy nothing",
            into(o->keep_jobs)},
           {"--delete-role", "NAME", "At the end, delete this ClusterRole", into(o->roles),
            Use::Repeated}}),
      .uses_server = true,
      .run = [flags, o](Invocation& invocation) -> Result<> {
        const auto connection = flags->connection();
        SLUICE_TRY(connection);
        cluster::Client api(*connection);
        o->sluice = {.server = invocation.server, .credentials = invocation.credentials};
        return uninstall(api, *o);
      }};
}

}  // namespace

std::vector<Command> commands() {
  return {certify_command(), export_command(), uninstall_command()};
}

}  // namespace sluice::gate::install
