#include "tools/gate/install/certify.h"

#include <absl/strings/escaping.h>
#include <spdlog/spdlog.h>

#include "tools/gate/install/api_services.h"
#include "tools/gate/webhook/certificates.h"

namespace sluice::gate::install {
namespace {

using codec::Json;
using webhook::KeyPair;

// etcd reads its authority only at a start, so that is not renewed as a matter of course.
constexpr Duration authority_life = std::chrono::years(30);

Json in_base64(const std::string& text) { return Json::string(absl::Base64Escape(text)); }

// What sluice needs to know the front proxy by, as entries of a Secret. Null if there is none.
Result<Json> front_proxy_entries(cluster::Client& api) {
  const Result<Json> map =
      api.find("/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication");
  SLUICE_TRY(map);
  const Text& authority = (*map)["data"]["requestheader-client-ca-file"].text();
  const Text& names = (*map)["data"]["requestheader-allowed-names"].text();
  if (authority.empty()) return Json();
  const bool allows_any = names.empty() || names == "null";
  return Json::object({{"front-proxy-ca.crt", in_base64(authority.str())},
                       {"front-proxy-names.json", in_base64(allows_any ? "[]" : names.str())}});
}

class Certifier {
 public:
  Certifier(cluster::Client& api, Duration life, Timestamp now)
      : api_(api), life_(life), now_(now) {}

  Result<KeyPair> keep_authority(const std::string& secret) {
    return keep(secret, {.life = authority_life + life_}, nullptr, Json(), now_ + life_);
  }

  // `data` has the Secret's further entries.
  Result<> keep_issued(const std::string& secret, webhook::Terms terms, const KeyPair& authority,
                       Json data = {}) {
    terms.life = life_;
    data.set("ca.crt", in_base64(authority.certificate));
    SLUICE_TRY(keep(secret, terms, &authority, std::move(data), now_ + life_ / 2));
    return {};
  }

 private:
  Result<KeyPair> keep(const std::string& name, const webhook::Terms& terms, const KeyPair* issuer,
                       Json data, Timestamp needed_until) {
    const cluster::Resource secrets{"", "v1", "secrets"};
    const std::string& space = api_.connection().home_namespace;
    Result<Json> secret = api_.find(secrets.path(space, name));
    SLUICE_TRY(secret);
    Result<KeyPair> pair = webhook::from_secret_data((*secret)["data"]).current;
    if (!webhook::is_good_until(needed_until, *pair, terms.hosts, issuer)) {
      pair = webhook::make_certificate(terms, issuer, now_);
      SLUICE_TRY(pair);
    }
    data.set("tls.crt", in_base64(pair->certificate)).set("tls.key", in_base64(pair->key));
    if (data == (*secret)["data"]) return pair;
    const bool is_new = secret->is_null();
    secret->set("data", data).edit("metadata").set("name", Json::string(name));
    SLUICE_TRY(is_new ? api_.create(secrets.path(space), *secret)
                      : api_.replace(secrets.path(space, name), *secret));
    spdlog::info("wrote the Secret {}", name);
    return pair;
  }

  cluster::Client& api_;
  Duration life_;
  Timestamp now_;
};

Result<bool> publish_authority(cluster::Client& api, const KeyPair& authority) {
  const Json bundle = in_base64(authority.certificate);
  return for_each_api_service(api, [&](const std::string& path, const Json& service) -> Result<> {
    if (service["spec"]["caBundle"] == bundle) return {};
    SLUICE_TRY(api.patch(path, Json().set("spec", Json().set("caBundle", bundle))));
    return {};
  });
}

}  // namespace

Result<> certify(cluster::Client& api, const CertifyOptions& options, Timestamp now) {
  Certifier certifier(api, options.life, now);
  if (!options.etcd_hosts.empty()) {
    const Result<KeyPair> authority = certifier.keep_authority("sluice-etcd-authority");
    SLUICE_TRY(authority);
    SLUICE_TRY(certifier.keep_issued("sluice-etcd-tls",
                                     {"sluice-etcd", options.etcd_hosts, "serverAuth,clientAuth"},
                                     *authority));
  }
  const Result<Json> proxy = front_proxy_entries(api);
  SLUICE_TRY(proxy);
  const Result<KeyPair> authority = certifier.keep_authority("sluice-authority");
  SLUICE_TRY(authority);
  SLUICE_TRY(certifier.keep_issued("sluice-tls", {"sluice", options.hosts, "serverAuth"},
                                   *authority, *proxy));
  SLUICE_TRY(
      certifier.keep_issued("sluice-gate-tls", {"sluice-gate", {}, "clientAuth"}, *authority));
  if (!options.aggregation) return {};

  if (proxy->is_null()) {
    return fail(Code::Invalid,
                "the cluster has no front proxy: start its API server with "
                "--requestheader-client-ca-file, or install without aggregation");
  }
  const Result<bool> has_all = publish_authority(api, *authority);
  SLUICE_TRY(has_all);
  if (*has_all) return {};
  return fail(
      Code::NotFound,
      "not all APIServices of Kueue's groups lead to sluice; are Kueue's CRDs still there?");
}

}  // namespace sluice::gate::install
