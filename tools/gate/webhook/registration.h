#pragma once

#include <string>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/time.h"
#include "tools/gate/webhook/certificates.h"
#include "tools/gate/webhook/webhook.h"

// What the webhook keeps in the cluster. Each call writes only what is missing or has been changed,
// and is a Conflict or AlreadyExists if another replica was quicker.
namespace sluice::gate::webhook {

inline constexpr const char* review_path = "/hold";
inline constexpr const char* unlabelled_path = "/label-default";
inline constexpr const char* maker_path = "/label-template";
inline constexpr const char* late_pod_path = "/refuse-late";

// Those of the webhook configuration and the policy, which share one, and of the bindings.
std::vector<std::string> registered_names();

// The name or address that the API server expects in the certificate.
std::string dialled_host(const WebhookOptions& options);

// The certificates in the Secret, after renewing them if that is due.
Result<Certificates> store_certificates(const WebhookOptions& options, Timestamp now);

// The webhook, and then the validating policy with its bindings.
Result<> register_admission(const WebhookOptions& options, const Certificates& certificates,
                            const DefaultQueues& default_queues);

}  // namespace sluice::gate::webhook
