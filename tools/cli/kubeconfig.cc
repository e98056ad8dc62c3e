#include "storage/codec/json/yaml.h"
#include "tools/cli/commands.h"
#include "tools/cli/requests.h"

namespace sluice::cli {
namespace {

codec::Json kubeconfig_for(const std::string& http_address) {
  using codec::Json;
  const Json name = Json::string("sluice");
  const auto only = [&](std::string_view part, Json value) {
    return Json::array({Json::object({{"name", name}, {part, std::move(value)}})});
  };
  return Json::object(
      {{"apiVersion", Json::string("v1")},
       {"kind", Json::string("Config")},
       {"clusters",
        only("cluster", Json::object({{"server", Json::string("http://" + http_address)}}))},
       {"users", only("user", Json::object())},
       {"contexts", only("context", Json::object({{"cluster", name}, {"user", name}}))},
       {"current-context", name}});
}

}  // namespace

Command kubeconfig_command() {
  auto format = std::make_shared<Format>(Format::Yaml);
  return {.name = "kubeconfig",
          .summary = "Print a kubeconfig for the server's Kubernetes API",
          .example =
              "sluice kubeconfig > sluice.kubeconfig\n"
              "kubectl --kubeconfig sluice.kubeconfig get workloads",
          .options = {output_option(*format, {Format::Yaml, Format::Json})},
          .uses_server = true,
          .run = [format](Invocation& invocation) -> Result<> {
            const Result<api::ServerStatus> status = ask(invocation, api::GetStatus{});
            SLUICE_TRY(status);
            if (status->http_address.empty()) {
              return fail(Code::Unavailable,
                          "the server has no Kubernetes API; start it with --http 127.0.0.1:7401");
            }
            const codec::Json config = kubeconfig_for(status->http_address);
            print(*format == Format::Json ? to_pretty_string(config) : to_yaml(config));
            return {};
          }};
}

}  // namespace sluice::cli
