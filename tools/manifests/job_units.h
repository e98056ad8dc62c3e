#pragma once

#include <vector>

#include "tools/manifests/job.h"

// The units that jobs become.
namespace sluice::manifests {

// The document of the job's unit, in the place of `origin`.
Source to_unit(const Job& job, const Source& origin);

// The same documents, with those of jobs and pod groups replaced by those of units.
Result<std::vector<Source>> with_jobs_as_units(std::vector<Source> sources, const Options& options);

}  // namespace sluice::manifests
