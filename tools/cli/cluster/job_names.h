#pragma once

#include "tools/cli/names.h"

namespace sluice::cli {

// Replaces each word that names a job, as `job/train` or `jobset.jobset.x-k8s.io/train`, by that of
// the job's unit. NotFound if it has none. It asks the server only if there is such a word.
Result<Targets> with_units_of_jobs(Targets targets, const Invocation& invocation,
                                   const api::AsOf& as_of = {});

}  // namespace sluice::cli
