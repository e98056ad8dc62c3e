#pragma once

#include "engine/admission/round.h"

namespace sluice::test {

// A round as docs/admission.md tells it, with no index: it judges every waiting unit and every
// holder. Of the holds that must end, it names only the first.
Decision plain_round(const Books& books, CohortTree& tree, Timestamp now);

// The queued units of the running local queues, sorted.
std::vector<const Object*> plain_line(const Books& books, const TreeQueue& queue);

}  // namespace sluice::test
