#pragma once

#include <string_view>

#include "engine/model/error.h"
#include "storage/codec/json/value.h"
#include "tools/gate/jobs/hold.h"

// The answers to AdmissionReviews. Each fails as Malformed if the text is no such request.
namespace sluice::gate::webhook {

// A patch that holds the job, or why it cannot be queued.
Result<codec::Json> review(const manifests::KindTable& kinds, const JobFinders& find,
                           std::string_view text);

// A patch that labels a job that names no queue. The registration says which jobs are sent.
Result<codec::Json> review_unlabelled(std::string_view text);

// A patch that labels the template of a Deployment, StatefulSet or CronJob.
Result<codec::Json> review_maker(std::string_view text);

// A refusal if the pod's job has been stopped.
Result<codec::Json> review_late_pod(const manifests::KindTable& kinds, const JobFinders& find,
                                    std::string_view text);

}  // namespace sluice::gate::webhook
