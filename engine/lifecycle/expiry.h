#pragma once

#include <memory>
#include <optional>

#include "engine/model/change.h"

namespace sluice {

class Books;

// Deletes finished units that are past their retention, as the engine would, for a caller that
// cannot afford to load them. It holds none of them.
class Expiry {
 public:
  Expiry(const ObjectPtr& settings, Revision head, Now now);
  Expiry(const Expiry&) = delete;
  Expiry& operator=(const Expiry&) = delete;
  ~Expiry();

  // The next change, unless the object is to stay, if only for a finalizer.
  std::optional<Change> delete_if_expired(const ObjectPtr& object);

 private:
  std::unique_ptr<Books> books_;
  Revision head_;
  Now now_;
};

}  // namespace sluice
