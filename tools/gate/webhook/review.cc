#include "tools/gate/webhook/review.h"

#include <absl/strings/escaping.h>

#include "tools/gate/jobs/hold.h"

namespace sluice::gate::webhook {

using codec::Json;

Result<Json> review(const manifests::KindTable& kinds, std::string_view text) {
  const auto parsed = codec::parse_json(text);
  SLUICE_TRY(parsed);
  const Json& request = (*parsed)["request"];
  const Json& object = request["object"];
  if (!request["uid"].is_string() || !object.is_object()) {
    return fail(Code::Malformed, "expected an AdmissionReview with request.uid and request.object");
  }

  // A replica with a newer table may have registered a kind that this one lacks.
  Result<Json> patch = invalid("kind", "is not in this gate's table of kinds");
  if (const auto* kind = kinds.find(object)) patch = hold_patch(kinds, *kind, object);

  Json response;
  response.set("uid", request["uid"]).set("allowed", Json::boolean(patch.has_value()));
  if (!patch) {
    response.edit("status")
        .set("code", Json::integer(400))
        .set("message", Json::string(to_string(patch.error())));
  } else if (!patch->items().empty()) {
    response.set("patchType", Json::string("JSONPatch"))
        .set("patch", Json::string(absl::Base64Escape(codec::to_string(*patch))));
  }
  return Json::object({{"apiVersion", Json::string("admission.k8s.io/v1")},
                       {"kind", Json::string("AdmissionReview")},
                       {"response", response}});
}

}  // namespace sluice::gate::webhook
