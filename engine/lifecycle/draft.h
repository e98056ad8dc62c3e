#pragma once

#include <vector>

#include "engine/books/books.h"
#include "engine/model/change.h"

namespace sluice {

// When a change happens, in both senses.
struct Moment {
  Timestamp time;
  Revision revision{};
};

// What the change leaves under its key: null after a deletion.
inline const Object* result_of(const Change& change) {
  return change.type == ChangeType::Deleted ? nullptr : change.object.get();
}

// The changes of one transaction, put in the books as they are made, and so its undo log too.
// Every version that it replaces stays alive as long as it does.
class Draft {
 public:
  Draft(Books& books, Revision& head, Now now) : books_(books), head_(head), now_(now) {}

  Books& books() const { return books_; }
  Now now() const { return now_; }
  Moment moment() const { return {now_.wall, next(head_)}; }  // Of the next change.

  // These number the change and keep the generation. `before` must be the current version.
  ObjectPtr create(Object object);
  ObjectPtr bring_back(Object object);  // It keeps its creation time too.
  ObjectPtr update(const Object& before, Object after, Cause cause);
  ObjectPtr remove(const Object& before, Object last_state);

  std::vector<Change>& changes() { return changes_; }
  // Puts the books and the head back as they were. The list of changes stays.
  void undo();

 private:
  void stamp(const Object& before, Object& after, Cause cause) const;
  ObjectPtr record(ChangeType type, Cause cause, Object object);

  Books& books_;
  Revision& head_;
  Now now_;
  std::vector<Change> changes_;
};

}  // namespace sluice
