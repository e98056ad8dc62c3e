#include <fmt/core.h>

#include <array>
#include <memory>

#include "storage/codec/json/value.h"
#include "tools/cli/commands.h"
#include "tools/cli/requests.h"

namespace sluice::cli {
namespace {

struct StatusOptions {
  bool live = false;
  Duration timeout = std::chrono::seconds(5);
  Format format = Format::Table;
};

void print_status(const api::ServerStatus& status, Format format) {
  static constexpr std::array states{"starting", "ready",   "recovering",
                                     "draining", "stopped", "electing"};
  static constexpr std::array roles{"alone", "leader", "follower"};
  const std::string state = states.at(static_cast<std::size_t>(status.state));
  const std::string role = roles.at(static_cast<std::size_t>(status.role));
  const std::string head = std::to_string(number(status.head));
  const std::string floor = std::to_string(number(status.floor));
  const std::string id = status.store_id == Uid{} ? "" : to_string(status.store_id);
  if (format == Format::Table) {
    Table table({"STATE", "HEAD", "FLOOR", "STORE", "HTTP", "ROLE"});
    table.add({state, head, floor, id, status.http_address,
               status.role == api::ServerRole::Follower && !status.leader.empty()
                   ? role + " of " + status.leader
                   : role});
    return table.print_rows();
  }
  using codec::Json;
  Json all = Json::object({{"state", Json::string(state)},
                           {"head", Json::string(head)},
                           {"floor", Json::string(floor)},
                           {"role", Json::string(role)}});
  if (!id.empty()) all.set("storeId", Json::string(id));
  if (!status.leader.empty()) all.set("leader", Json::string(status.leader));
  if (!status.reason.empty()) all.set("reason", Json::string(status.reason));
  if (!status.http_address.empty()) all.set("httpAddress", Json::string(status.http_address));
  print(to_pretty_string(all));
}

Result<> show_status(const StatusOptions& options, const Invocation& invocation) {
  const Result<api::ServerStatus> status =
      client::Client::probe({.server = invocation.server,
                             .timeout = options.timeout,
                             .credentials = invocation.credentials});
  SLUICE_TRY(status);
  print_status(*status, options.format);
  if (options.live || status->state == api::ServerState::Ready) return {};
  return fail(Code::Unavailable, status->reason);
}

}  // namespace

Command status_command() {
  auto o = std::make_shared<StatusOptions>();
  return {.name = "status",
          .summary = "Show the server's state, and exit 0 if it is ready",
          .details = "It touches no disk, and suits an exec probe or a health check.",
          .example = "sluice status\nsluice status --live --timeout 1s",
          .options = {{"--live", "", "Exit 0 if the server answers at all", into(o->live)},
                      {"--timeout", "DURATION",
                       "Fail if no answer comes in this time (default: 5s)", into(o->timeout)},
                      output_option(o->format, {Format::Table, Format::Json})},
          .uses_server = true,
          .run = [o](Invocation& invocation) { return show_status(*o, invocation); }};
}

}  // namespace sluice::cli
