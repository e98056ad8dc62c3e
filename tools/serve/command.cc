#include "tools/serve/command.h"

#include <fmt/core.h>

#include <memory>

#include "tools/serve/config.h"
#include "tools/serve/server.h"

namespace sluice {
namespace {

struct ServeFlags {
  ServerOptions server;
  std::optional<Address> socket;
  std::optional<std::string> config;

  // Those that are given replace what the config file says.
  bool fair_sharing = false;
  std::optional<Duration> usage_half_life;
  std::optional<Duration> pods_ready_timeout;
  std::optional<std::optional<Duration>> keep_finished;
};

Reader into_socket(std::optional<Address>& target) {
  return [&target](std::string_view text) {
    if (text.starts_with("unix:")) text.remove_prefix(5);  // As clients spell it.
    return unix_address(text).map([&](const Address& address) { target = address; });
  };
}

Reader into_loopback(std::optional<Address>& target) {
  return [&target](std::string_view text) -> Result<> {
    const Result<Address> address = parse_address(text);
    if (!address || address->is_unix())
      return fail(Code::Invalid, "must be HOST:PORT, as 127.0.0.1:7400");
    if (!is_loopback(*address)) {
      return fail(Code::Invalid,
                  fmt::format("must be a loopback address, as 127.0.0.1:{}, since connections are "
                              "not authenticated",
                              address->port));
    }
    target = *address;
    return {};
  };
}

Reader into_lifetime(std::optional<std::optional<Duration>>& target) {
  return [&target](std::string_view text) {
    target.emplace();
    return text == "forever" ? Result<>() : into(*target)(text);
  };
}

Reader into_positive(std::optional<Duration>& target) {
  return [&target](std::string_view text) -> Result<> {
    SLUICE_TRY(into(target)(text));
    if (*target == Duration{}) return fail(Code::Invalid, "must be more than 0");
    return {};
  };
}

Result<Settings> settings_of(const ServeFlags& flags) {
  Result<Settings> settings = flags.config ? read_config(*flags.config) : Settings{};
  SLUICE_TRY(settings);
  if (flags.fair_sharing) settings->fair_sharing.edit();
  if (flags.usage_half_life) {
    settings->admission_fair_sharing.edit().usage_half_life_time = *flags.usage_half_life;
  }
  if (flags.pods_ready_timeout) {
    settings->wait_for_pods_ready.edit().timeout = *flags.pods_ready_timeout;
  }
  if (flags.keep_finished) settings->keep_finished = *flags.keep_finished;
  return settings;
}

Result<> serve(ServeFlags& flags, const Invocation& invocation) {
  if (!invocation.server.empty()) {
    return usage_error("--server is for clients; serve takes --socket and --listen");
  }
  if (flags.server.store.directory.empty()) return usage_error("--data: must not be empty");
  const Result<Settings> settings = settings_of(flags);
  SLUICE_TRY(settings);
  flags.server.settings = *settings;
  flags.server.socket = flags.socket.value_or(default_address());
  return run_server(flags.server);
}

}  // namespace

Command serve_command() {
  const auto flags = std::make_shared<ServeFlags>();
  ServerOptions& server = flags->server;
  return {
      .name = "serve",
      .summary = "Run the server on a data directory",
      .details =
          "It logs to stderr, and drains on SIGTERM or SIGINT. The settings that affect decisions "
          "come from --config and the flags after it, and replace the stored ones at each start.",
      .example =
          "sluice serve --data /var/lib/sluice\n"
          "sluice serve --data /var/lib/sluice --http 127.0.0.1:7401 --fair-sharing",
      .options =
          {{"--data", "DIR", "The store; created if missing", into(server.store.directory),
            Use::Required},
           {"--socket", "PATH", "The Unix socket (default: the one that this user's clients try)",
            into_socket(flags->socket)},
           {"--listen", "HOST:PORT", "Also serve the native protocol on this loopback address",
            into_loopback(server.listen)},
           {"--http", "HOST:PORT", "Also serve the Kubernetes API on this loopback address",
            into_loopback(server.http)},
           {"--max-objects", "N", "Refuse to create more objects than this (default: no limit)",
            into(server.objects_max, 1)},
           {"--keep-history", "DURATION", "Trim changes older than this (default: 24h)",
            into(server.store.retention.age_max)},
           {"--max-history", "SIZE", "Trim the oldest changes past this size (default: 2Gi)",
            into_bytes(server.store.retention.bytes_max)},
           {"--config", "FILE", "Settings, as YAML or JSON", into(flags->config)},
           {"--keep-finished", "DURATION",
            "Delete finished units after this, or keep them \"forever\" (default: 24h)",
            into_lifetime(flags->keep_finished)},
           {"--fair-sharing", "", "Share spare quota in a cohort by weight",
            into(flags->fair_sharing)},
           {"--usage-half-life", "DURATION",
            "Turn on usage-based admission fair sharing, with past usage halving in this time",
            into_positive(flags->usage_half_life)},
           {"--pods-ready-timeout", "DURATION",
            "Evict an admitted unit that does not report PodsReady within this time",
            into_positive(flags->pods_ready_timeout)}},
      .run = [flags](Invocation& invocation) { return serve(*flags, invocation); }};
}

}  // namespace sluice
