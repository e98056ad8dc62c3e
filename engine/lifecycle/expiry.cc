#include "engine/lifecycle/expiry.h"

#include <utility>

#include "engine/lifecycle/deadlines.h"
#include "engine/lifecycle/deletion.h"

namespace sluice {

Expiry::Expiry(const ObjectPtr& settings, Revision head, Now now)
    : books_(std::make_unique<Books>()), head_(head), now_(now) {
  books_->put(settings->key(), settings);
}

Expiry::~Expiry() = default;

std::optional<Change> Expiry::delete_if_expired(const ObjectPtr& object) {
  if (object->kind() != Kind::Unit || !is_finished(*object)) return std::nullopt;
  const Deadlines retention = deadlines_of(*object, *books_, now_);
  if (retention.empty() || retention.front().left > Duration::zero()) return std::nullopt;
  Object last = *object;
  strip_in_use_finalizer(last);
  if (!can_go(last, *books_)) return std::nullopt;
  books_->put(object->key(), object);
  Draft draft(*books_, head_, now_);
  draft.remove(*object, std::move(last));
  return std::move(draft.changes().front());
}

}  // namespace sluice
