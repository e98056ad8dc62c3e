#include "net/address/address.h"
#include "net/address/path.h"
#include "storage/codec/json/yaml.h"
#include "tools/cli/commands.h"
#include "tools/cli/requests.h"

namespace sluice::cli {
namespace {

using codec::Json;

struct KubeconfigOptions {
  std::string host;
  Format format = Format::Yaml;
};

// The server knows what it has bound, but the name that reached it is the one in its certificate.
std::string host_for(const Address& bound, const Address& reached) {
  if (bound.host == "0.0.0.0" || bound.host == "::") {
    return reached.is_unix() ? "localhost" : reached.host;
  }
  return is_loopback(bound) && reached.host == "localhost" ? reached.host : bound.host;
}

// By path, so that the kubeconfig holds no secret and follows a renewal.
void refer_to(Json& section, std::string_view key, const std::string& file) {
  if (!file.empty()) section.set(key, Json::string(absolute_path(file)));
}

Json kubeconfig_of(const Json& cluster, const Json& user) {
  const Json name = Json::string("sluice");
  const auto only = [&](std::string_view part, Json value) {
    return Json::array({Json::object({{"name", name}, {part, std::move(value)}})});
  };
  return Json::object(
      {{"apiVersion", Json::string("v1")},
       {"kind", Json::string("Config")},
       {"clusters", only("cluster", cluster)},
       {"users", only("user", user)},
       {"contexts", only("context", Json::object({{"cluster", name}, {"user", name}}))},
       {"current-context", name}});
}

Result<> print_kubeconfig(const KubeconfigOptions& options, const Invocation& invocation) {
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  const Result<api::ServerStatus> status = client->call(api::GetStatus{});
  SLUICE_TRY(status);
  if (status->http_address.empty()) {
    return fail(Code::Unavailable,
                "the server has no Kubernetes API; start it with --http 127.0.0.1:7401");
  }
  Result<Address> address = parse_address(status->http_address);
  SLUICE_TRY(address);
  const Address reached = parse_address(client->server()).value();
  address->host = options.host.empty() ? host_for(*address, reached) : options.host;

  const std::string scheme = status->http_tls ? "https://" : "http://";
  Json cluster = Json::object({{"server", Json::string(scheme + to_string(*address))}});
  Json user = Json::object();
  if (status->http_tls) {
    const client::Credentials& files = client->options().credentials;
    if (files.token_file.empty() && (files.cert_file.empty() || files.key_file.empty())) {
      return usage_error(
          "the Kubernetes API is served over TLS: give --token-file, or --cert-file and "
          "--key-file");
    }
    refer_to(cluster, "certificate-authority", files.ca_file);
    refer_to(user, "tokenFile", files.token_file);
    refer_to(user, "client-certificate", files.cert_file);
    refer_to(user, "client-key", files.key_file);
  }
  const Json config = kubeconfig_of(cluster, user);
  print(options.format == Format::Json ? to_pretty_string(config) : to_yaml(config));
  return {};
}

}  // namespace

Command kubeconfig_command() {
  auto o = std::make_shared<KubeconfigOptions>();
  return {.name = "kubeconfig",
          .summary = "Print a kubeconfig for the server's Kubernetes API",
          .details =
              "It holds no secret. With TLS it names the files of your credentials; without, "
              "whoever uses it acts as their own user.",
          .example =
              "sluice kubeconfig > sluice.kubeconfig\n"
              "kubectl --kubeconfig sluice.kubeconfig get workloads",
          .options = {{"--host", "HOST",
                       "How kubectl is to reach the server, as its certificate names it",
                       into(o->host)},
                      output_option(o->format, {Format::Yaml, Format::Json})},
          .uses_server = true,
          .run = [o](Invocation& invocation) { return print_kubeconfig(*o, invocation); }};
}

}  // namespace sluice::cli
