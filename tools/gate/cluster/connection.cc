#include "tools/gate/cluster/connection.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string_view>

#include "engine/model/syntax.h"
#include "net/tls/files.h"
#include "storage/codec/json/yaml.h"

namespace sluice::gate::cluster {
namespace {

using codec::Json;

Result<Json> entry_named(const Json& config, const std::string& what, const Text& name) {
  for (const Json& entry : config[what + "s"].items()) {
    if (entry["name"].text() == name) return entry[what];
  }
  return fail(Code::Invalid, fmt::format("it has no {} {}", what, quote(name)));
}

Result<> read_embedded(const Json& section, std::string_view field, std::string& pem) {
  if (absl::Base64Unescape(section[field].text().str(), &pem)) return {};
  return fail(Code::Invalid, fmt::format("{} is not base64", field));
}

Result<> refuse_unsupported(const Json& cluster, const Json& user) {
  for (const char* field : {"exec", "auth-provider", "username", "as", "as-groups", "as-uid"}) {
    if (user[field].is_null()) continue;
    return fail(Code::Invalid,
                fmt::format("the user's {} is not supported; give a token or a client certificate",
                            quote(field)));
  }
  if (cluster["insecure-skip-tls-verify"].is_true()) {
    return fail(Code::Invalid,
                "insecure-skip-tls-verify is not supported; give the certificate-authority");
  }
  if (!cluster["proxy-url"].text().empty()) {
    return fail(Code::Invalid, "proxy-url is not supported");
  }
  return {};
}

Result<Connection> connection_in(std::string_view text, const std::filesystem::path& folder,
                                 const std::string& context_name) {
  const auto documents = codec::parse_yaml(text);
  SLUICE_TRY(documents);
  if (documents->size() != 1) return fail(Code::Invalid, "it must hold one YAML document");
  const Json& config = documents->front().value;
  const Text chosen = context_name.empty() ? config["current-context"].text() : Text(context_name);
  if (chosen.empty()) return fail(Code::Invalid, "it has no current-context; give --context");
  const auto context = entry_named(config, "context", chosen);
  SLUICE_TRY(context);
  const auto cluster = entry_named(config, "cluster", (*context)["cluster"].text());
  SLUICE_TRY(cluster);
  const Text user_name = (*context)["user"].text();
  const auto user = user_name.empty() ? Json() : entry_named(config, "user", user_name);
  SLUICE_TRY(user);
  SLUICE_TRY(refuse_unsupported(*cluster, *user));

  Connection made{.server = (*cluster)["server"].text().str(),
                  .server_name = (*cluster)["tls-server-name"].text().str()};
  while (made.server.ends_with('/')) made.server.pop_back();
  if (!made.server.starts_with("https://") && !made.server.starts_with("http://")) {
    return fail(Code::Invalid, "the cluster's server must be a URL, not " + quote(made.server));
  }
  if (const Text space = (*context)["namespace"].text(); !space.empty()) {
    made.home_namespace = space.str();
  }
  made.token = trim((*user)["token"].text());
  if (!made.token.empty() && !tls::is_token(made.token)) {
    return fail(Code::Invalid, "the user's token must be one word of ASCII characters");
  }
  SLUICE_TRY(read_embedded(*cluster, "certificate-authority-data", made.authority));
  SLUICE_TRY(read_embedded(*user, "client-certificate-data", made.certificate));
  SLUICE_TRY(read_embedded(*user, "client-key-data", made.key));
  const auto locate = [&](const Json& name, const std::string& embedded,
                          std::string& file) -> Result<> {
    if (name.text().empty() || !embedded.empty()) return {};
    file = folder / name.text().view();
    return tls::read_file(file).map([](const tls::File&) {});
  };
  SLUICE_TRY(locate((*cluster)["certificate-authority"], made.authority, made.authority_file));
  SLUICE_TRY(locate((*user)["client-certificate"], made.certificate, made.certificate_file));
  SLUICE_TRY(locate((*user)["client-key"], made.key, made.key_file));
  SLUICE_TRY(locate((*user)["tokenFile"], made.token, made.token_file));
  SLUICE_TRY(tls::read_file(made.token_file).and_then(tls::token_in));
  return made;
}

}  // namespace

Result<Connection> read_kubeconfig(const std::string& path, const std::string& context) {
  const Result<tls::File> file = tls::read_file(path);
  SLUICE_TRY(file);
  auto made = connection_in(file->text, std::filesystem::path(path).parent_path(), context);
  if (!made) made.error().message = path + ": " + made.error().message;
  return made;
}

Result<Connection> read_service_account(const std::string& folder) {
  const char* host = std::getenv("KUBERNETES_SERVICE_HOST");
  const char* port = std::getenv("KUBERNETES_SERVICE_PORT");
  if (host == nullptr || port == nullptr) {
    return fail(Code::NotFound, "this is not a pod, since KUBERNETES_SERVICE_HOST is not set");
  }
  Connection made{.authority_file = folder + "/ca.crt", .token_file = folder + "/token"};
  made.server = std::strchr(host, ':') != nullptr ? fmt::format("https://[{}]:{}", host, port)
                                                  : fmt::format("https://{}:{}", host, port);
  SLUICE_TRY(tls::read_file(made.token_file).and_then(tls::token_in));
  const auto space = tls::read_file(folder + "/namespace");
  SLUICE_TRY(space);
  made.home_namespace = trim(space->text);
  return made;
}

}  // namespace sluice::gate::cluster
