#include "tools/gate/webhook/review.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <functional>

#include "engine/model/syntax.h"
#include "tools/gate/jobs/names.h"
#include "tools/gate/jobs/objects.h"

namespace sluice::gate::webhook {
namespace {

using codec::Json;

// `patch_for` is given the request's object.
Result<Json> answer_review(std::string_view text,
                           const std::function<Result<Json>(const Json&)>& patch_for) {
  const auto parsed = codec::parse_json(text);
  SLUICE_TRY(parsed);
  const Json& request = (*parsed)["request"];
  if (!request["uid"].is_string() || !request["object"].is_object()) {
    return fail(Code::Malformed, "expected an AdmissionReview with request.uid and request.object");
  }
  const Result<Json> patch = patch_for(request["object"]);

  Json response;
  response.set("uid", request["uid"]).set("allowed", Json::boolean(patch.has_value()));
  if (!patch) {
    const Code code = patch.error().code;
    const int status = code == Code::Invalid ? 400 : code == Code::Forbidden ? 403 : 503;
    response.edit("status")
        .set("code", Json::integer(status))
        .set("message", Json::string(to_string(patch.error())));
  } else if (!patch->items().empty()) {
    response.set("patchType", Json::string("JSONPatch"))
        .set("patch", Json::string(absl::Base64Escape(codec::to_string(*patch))));
  }
  return Json::object({{"apiVersion", Json::string("admission.k8s.io/v1")},
                       {"kind", Json::string("AdmissionReview")},
                       {"response", response}});
}

}  // namespace

Result<Json> review(const manifests::KindTable& kinds, const JobFinders& find,
                    std::string_view text) {
  return answer_review(text, [&](const Json& object) -> Result<Json> {
    // A replica with a newer table may have registered a kind that this one lacks.
    const manifests::KindRow* kind = kinds.find(object);
    if (kind == nullptr) return invalid("kind", "is not in this gate's table of kinds");
    return hold_patch(kinds, *kind, object, find);
  });
}

Result<Json> review_unlabelled(std::string_view text) {
  return answer_review(text, default_queue_patch);
}

Result<Json> review_maker(std::string_view text) { return answer_review(text, inherit_patch); }

Result<Json> review_late_pod(const manifests::KindTable& kinds, const JobFinders& find,
                             std::string_view text) {
  return answer_review(text, [&](const Json& pod) -> Result<Json> {
    // If the job cannot be read the pod is refused too, and its operator tries again.
    const Result<bool> is_late = is_late_pod(kinds, pod, find);
    SLUICE_TRY(is_late);
    if (!*is_late) return Json::array();
    return fail(Code::Forbidden,
                fmt::format("the pod's label {} is that of the job {}, which is not running",
                            names::job_uid, quote(annotation_of(pod, names::job_name))));
  });
}

}  // namespace sluice::gate::webhook
