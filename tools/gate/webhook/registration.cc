#include "tools/gate/webhook/registration.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "engine/model/syntax.h"
#include "storage/codec/json/value.h"
#include "tools/gate/jobs/makers.h"
#include "tools/gate/jobs/names.h"
#include "tools/gate/webhook/guards.h"

namespace sluice::gate::webhook {
namespace {

using codec::Json;

constexpr const char* own_name = "sluice-gate";
constexpr const char* unlabelled_name = "default-queue.gate.sluice";
constexpr const char* secret_name = "sluice-gate-webhook";

// A selector cannot say "any of these labels", so each has a binding.
constexpr std::string_view guarded_labels[] = {names::queue, names::managed, names::job_uid};

std::string binding_name(std::string_view label) {
  return fmt::format("{}-{}", own_name, label.substr(label.find('/') + 1));
}

Json strings(std::initializer_list<Text> texts) {
  Json list = Json::array();
  for (const Text& text : texts) list.edit_items().push_back(Json::string(text));
  return list;
}

Json named_expression(const Text& name, const Text& expression) {
  return Json::object({{"name", Json::string(name)}, {"expression", Json::string(expression)}});
}

Json selector(const Json& requirement) {
  return Json::object({{"matchExpressions", Json::array({requirement})}});
}

Json with_label(std::string_view label) {
  return selector(
      Json::object({{"key", Json::string(label)}, {"operator", Json::string("Exists")}}));
}

Json namespace_names(const char* test, const Json& values) {
  return Json::object({{"key", Json::string("kubernetes.io/metadata.name")},
                       {"operator", Json::string(test)},
                       {"values", values}});
}

// The gate must be able to start while its webhook is away, and so must the cluster's own pods.
Json guarded_namespaces(const WebhookOptions& options) {
  return selector(namespace_names("NotIn", strings({"kube-system", options.own_namespace})));
}

Json resource_rule(const Text& group, const Text& resource, const Json& operations) {
  return Json::object({{"apiGroups", strings({group})},
                       {"apiVersions", strings({"*"})},
                       {"resources", strings({resource})},
                       {"operations", operations}});
}

Json resource_rules(const manifests::KindTable& kinds, const Json& operations) {
  Json rules = Json::array();
  for (const manifests::KindRow& kind : kinds.rows()) {
    rules.edit_items().push_back(resource_rule(kind.group, kind.resource, operations));
  }
  return rules;
}

Json client_config(const WebhookOptions& options, const Certificates& certificates,
                   const char* path) {
  Json config;
  config.set("caBundle", Json::string(absl::Base64Escape(certificates.bundle())));
  if (options.service.empty()) {
    config.set("url", Json::string("https://" + to_string(options.listen) + path));
  } else {
    config.edit("service")
        .set("namespace", Json::string(options.own_namespace))
        .set("name", Json::string(options.service))
        .set("port", Json::integer(static_cast<std::int64_t>(options.service_port)))
        .set("path", Json::string(path));
  }
  return config;
}

// It lists the namespaces, so that an outage refuses nothing in others.
Json unlabelled_webhook(const WebhookOptions& options, const Certificates& certificates,
                        const Json& namespaces) {
  Json chosen = guarded_namespaces(options);
  chosen.edit("matchExpressions").edit_items().push_back(namespace_names("In", namespaces));
  const Json is_needed = named_expression("lacks-queue", lacks_queue(options.kinds));
  return Json::object({{"name", Json::string(unlabelled_name)},
                       {"clientConfig", client_config(options, certificates, unlabelled_path)},
                       {"rules", resource_rules(options.kinds, strings({"CREATE"}))},
                       {"namespaceSelector", chosen},
                       {"matchConditions", Json::array({is_needed})},
                       {"failurePolicy", Json::string("Fail")},
                       {"sideEffects", Json::string("None")},
                       {"admissionReviewVersions", strings({"v1"})}});
}

// sluice serves only once it has imported Kueue's objects, and Kueue's webhooks are gone by then.
Result<Json> kueues_default_namespaces(const CallCluster& call) {
  const Result<Json> group = call("GET", "/apis/kueue.x-k8s.io", {});
  SLUICE_TRY(group);
  const Result<Json> queues = call(
      "GET",
      fmt::format("/apis/{}/localqueues?fieldSelector=metadata.name%3D{}",
                  (*group)["preferredVersion"]["groupVersion"].text().view(), names::default_queue),
      {});
  SLUICE_TRY(queues);
  Json list = Json::array();
  for (const Json& queue : (*queues)["items"].items()) {
    list.edit_items().push_back(queue["metadata"]["namespace"]);
  }
  return list;
}

// While nobody can say which they are, those of the `stored` configuration stay.
Json namespaces_to_list(const WebhookOptions& options, const DefaultQueues& default_queues,
                        const Json& stored) {
  Json list = Json::array();
  if (default_queues) {
    for (const Text& name : *default_queues) list.edit_items().push_back(Json::string(name));
    return list;
  }
  if (options.from_kueue) {
    const Result<Json> of_kueue = kueues_default_namespaces(options.call);
    if (of_kueue) return *of_kueue;
    spdlog::warn("cannot list Kueue's default queues: {}", printable(of_kueue.error().message));
  }
  for (const Json& entry : stored["webhooks"].items()) {
    if (entry["name"].text() != unlabelled_name) continue;
    for (const Json& requirement : entry["namespaceSelector"]["matchExpressions"].items()) {
      if (requirement["operator"].text() == "In") list = requirement["values"];
    }
  }
  return list;
}

Json hold_webhook(const WebhookOptions& options, const Certificates& certificates) {
  // An outage then cannot keep a running job from making its pods.
  const Json is_uncounted = named_expression("is-uncounted", "!" + is_counted_pod(options.kinds));
  return Json::object({{"name", Json::string("hold.gate.sluice")},
                       {"clientConfig", client_config(options, certificates, review_path)},
                       {"rules", resource_rules(options.kinds, strings({"CREATE"}))},
                       {"namespaceSelector", guarded_namespaces(options)},
                       {"objectSelector", with_label(names::queue)},
                       {"matchConditions", Json::array({is_uncounted})},
                       {"failurePolicy", Json::string("Fail")},
                       {"sideEffects", Json::string("None")},
                       {"admissionReviewVersions", strings({"v1"})}});
}

// While no replica answers, none releases quota either, so running jobs may make their pods.
Json late_pod_webhook(const WebhookOptions& options, const Certificates& certificates) {
  return Json::object({{"name", Json::string("late-pods.gate.sluice")},
                       {"clientConfig", client_config(options, certificates, late_pod_path)},
                       {"rules", Json::array({resource_rule("", "pods", strings({"CREATE"}))})},
                       {"namespaceSelector", guarded_namespaces(options)},
                       {"objectSelector", with_label(names::job_uid)},
                       {"failurePolicy", Json::string("Ignore")},
                       {"timeoutSeconds", Json::integer(5)},
                       {"sideEffects", Json::string("None")},
                       {"admissionReviewVersions", strings({"v1"})}});
}

// Updates too, since `kubectl replace` takes the labels off the template again.
Json maker_webhook(const WebhookOptions& options, const Certificates& certificates) {
  Json rules = Json::array();
  for (const Maker& maker : makers) {
    rules.edit_items().push_back(
        resource_rule(maker.group, maker.resource, strings({"CREATE", "UPDATE"})));
  }
  // An outage then keeps nobody from scaling, updating or deleting one.
  const Json is_needed = named_expression("lacks-label", template_lacks_label());
  return Json::object({{"name", Json::string("templates.gate.sluice")},
                       {"clientConfig", client_config(options, certificates, maker_path)},
                       {"rules", rules},
                       {"namespaceSelector", guarded_namespaces(options)},
                       {"objectSelector", with_label(names::queue)},
                       {"matchConditions", Json::array({is_needed})},
                       {"failurePolicy", Json::string("Fail")},
                       {"sideEffects", Json::string("None")},
                       {"admissionReviewVersions", strings({"v1"})}});
}

Json policy_spec(const WebhookOptions& options) {
  Json rules = resource_rules(options.kinds, strings({"CREATE", "UPDATE"}));
  rules.edit_items().push_back(resource_rule("", "pods/resize", strings({"UPDATE"})));
  // The gate is among these, and the others could lift the rules anyway.
  const std::string may_change_policy = fmt::format(
      "authorizer.group('admissionregistration.k8s.io').resource('validatingadmissionpolicies')"
      ".name('{}').check('update').allowed()",
      own_name);

  Json spec;
  spec.set("failurePolicy", Json::string("Fail"))
      .set("matchConditions", Json::array({named_expression("is-user", "!" + may_change_policy)}));
  spec.edit("matchConstraints")
      .set("resourceRules", rules)
      .set("namespaceSelector", guarded_namespaces(options));
  for (const Variable& variable : guard_variables(options.kinds)) {
    spec.edit("variables")
        .edit_items()
        .push_back(named_expression(variable.name, variable.expression));
  }
  for (const Guard& guard : guards()) {
    spec.edit("validations")
        .edit_items()
        .push_back(Json::object({{"expression", Json::string(guard.expression)},
                                 {"message", Json::string(guard.message)},
                                 {"reason", Json::string("Forbidden")}}));
  }
  return spec;
}

Json binding_spec(std::string_view label) {
  return Json::object({{"policyName", Json::string(own_name)},
                       {"validationActions", strings({"Deny"})},
                       {"matchResources", Json::object({{"objectSelector", with_label(label)}})}});
}

// Whether `stored` is `wanted`, but for members that the API server has added as defaults.
bool covers(const Json& stored, const Json& wanted) {
  if (wanted.is_array()) {
    return std::equal(stored.items().begin(), stored.items().end(), wanted.items().begin(),
                      wanted.items().end(), covers);
  }
  if (!wanted.is_object()) return stored == wanted;
  return std::all_of(
      wanted.members().begin(), wanted.members().end(),
      [&](const Json::Member& member) { return covers(stored[member.name], member.value); });
}

// An object of the cluster, of which the webhook owns one member.
class Kept {
 public:
  Kept(const CallCluster& call, std::string collection, std::string name)
      : call_(call), collection_(std::move(collection)), name_(std::move(name)) {}

  // Null if there is none.
  Result<Json> read() const {
    auto stored = call_("GET", collection_ + "/" + name_, {});
    if (!stored && stored.error().code == Code::NotFound) return Json();
    return stored;
  }

  // `stored` is what read() gave, and its version is the precondition.
  Result<> write(Json stored, std::string_view member, const Json& wanted) const {
    if (covers(stored[member], wanted)) return {};
    const bool is_new = stored.is_null();
    stored.set(member, wanted).edit("metadata").set("name", Json::string(name_));
    SLUICE_TRY(is_new ? call_("POST", collection_, stored)
                      : call_("PUT", collection_ + "/" + name_, stored));
    return {};
  }

 private:
  const CallCluster& call_;
  std::string collection_;
  std::string name_;
};

}  // namespace

std::vector<std::string> registered_names() {
  std::vector<std::string> all{own_name};
  for (const std::string_view label : guarded_labels) all.push_back(binding_name(label));
  return all;
}

std::string dialled_host(const WebhookOptions& options) {
  if (options.service.empty()) return options.listen.host;
  return fmt::format("{}.{}.svc", options.service, options.own_namespace);
}

Result<Certificates> store_certificates(const WebhookOptions& options, Timestamp now) {
  const Kept secret(options.call, "/api/v1/namespaces/" + options.own_namespace + "/secrets",
                    secret_name);
  const auto stored = secret.read();
  SLUICE_TRY(stored);
  auto certificates = renewed(from_secret_data((*stored)["data"]), dialled_host(options), now,
                              options.certificate_life);
  SLUICE_TRY(certificates);
  SLUICE_TRY(secret.write(*stored, "data", to_secret_data(*certificates)));
  return certificates;
}

Result<> register_admission(const WebhookOptions& options, const Certificates& certificates,
                            const DefaultQueues& default_queues) {
  const std::string group = "/apis/admissionregistration.k8s.io/v1/";
  const Kept configuration(options.call, group + "mutatingwebhookconfigurations", own_name);
  const auto registered = configuration.read();
  SLUICE_TRY(registered);
  // They are called in this order, so the second holds what the first has labelled.
  List<Json> webhooks;
  const Json namespaces = namespaces_to_list(options, default_queues, *registered);
  if (!namespaces.items().empty()) {
    webhooks.push_back(unlabelled_webhook(options, certificates, namespaces));
  }
  webhooks.push_back(hold_webhook(options, certificates));
  webhooks.push_back(late_pod_webhook(options, certificates));
  webhooks.push_back(maker_webhook(options, certificates));
  SLUICE_TRY(configuration.write(*registered, "webhooks", Json::array(webhooks)));

  const auto keep = [&](const std::string& resource, const std::string& name,
                        std::string_view member, const Json& wanted) -> Result<> {
    const Kept kept(options.call, group + resource, name);
    const auto stored = kept.read();
    SLUICE_TRY(stored);
    return kept.write(*stored, member, wanted);
  };
  SLUICE_TRY(keep("validatingadmissionpolicies", own_name, "spec", policy_spec(options)));
  for (const std::string_view label : guarded_labels) {
    SLUICE_TRY(keep("validatingadmissionpolicybindings", binding_name(label), "spec",
                    binding_spec(label)));
  }
  return {};
}

}  // namespace sluice::gate::webhook
