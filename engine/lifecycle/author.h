#pragma once

#include <utility>

#include "engine/model/error.h"
#include "engine/model/transaction.h"

namespace sluice {

// Who sends a transaction. It is asked about each operation in turn, and its refusal refuses the
// whole transaction. The engine's own follow-up is not put to it. This base allows everything.
class Author {
 public:
  Author() = default;
  explicit Author(Text name) : name_(std::move(name)) {}
  Author(const Author&) = default;
  Author& operator=(const Author&) = default;
  virtual ~Author() = default;

  // The owner of the units that it creates.
  const Text& name() const { return name_; }
  // Whether a claim from a local queue passes over the units of other owners.
  virtual bool claims_only_own() const { return false; }

  // `before` is what the operation's key names, or null; `after` is the operation's result.
  virtual Result<> may_try(const Operation& /*operation*/, const Object* /*before*/) const {
    return {};
  }
  virtual Result<> may_leave(const Operation& /*operation*/, const Object* /*before*/,
                             const Object& /*after*/) const {
    return {};
  }

 private:
  Text name_;
};

}  // namespace sluice
