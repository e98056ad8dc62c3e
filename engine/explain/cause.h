#pragma once

#include <string>
#include <vector>

#include "engine/explain/shortage.h"

namespace sluice::explain {

struct Diagnosis {
  Text reason;
  std::string cause;  // One sentence.
  std::vector<std::string> notes;
  std::vector<Choice> choices;  // Of a pending unit that its queue considers.
  std::vector<const Object*> victims;
  Box<BackfillPlan> plan;
  std::optional<Duration> time_limit;  // With which it might pass that plan.
  bool may_be_remedied = false;        // More quota or a higher priority might admit it.
  bool needs_help = false;             // It will not start unless somebody changes something.
};

// Why the unit is where it is, as the books stand now. It costs about as much as judging it.
Diagnosis diagnose(const Inquiry& inquiry, Books& books, const Object& unit);

}  // namespace sluice::explain
