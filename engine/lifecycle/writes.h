#pragma once

#include "engine/lifecycle/draft.h"
#include "engine/lifecycle/options.h"
#include "engine/model/error.h"
#include "engine/model/transaction.h"

// The four writes that clients can make. Every operation comes down to one of them.
namespace sluice {

using Written = Result<OperationResult>;

Written create_object(Draft& draft, const EngineOptions& options, const op::Create& create,
                      const Text& owner = {});

// `present` is what has the key now, or null.
Written undelete_object(Draft& draft, const EngineOptions& options, const Key& key,
                        const ObjectPtr& present, const op::Undelete& undelete);

// Replaces the client's part of the definition.
Written write_definition(Draft& draft, const ObjectPtr& before, Box<Definition> definition);

// `after` is `before` with another status. `speaks_for_holder` says that the client has named a
// claimed unit's epoch or has insisted; without it such a unit is neither finished nor released.
Written write_status(Draft& draft, const ObjectPtr& before, Object after, bool speaks_for_holder);

// Validates a transition that an operation has worked out itself, and stores it if it changes
// anything.
Written write_checked(Draft& draft, const ObjectPtr& before, Object after, Cause cause);

// Whether EngineOptions::objects_max allows one more.
Result<> check_room(const Key& key, const EngineOptions& options, const Books& books);

Result<> require_holder(const Object& unit, bool speaks_for_holder);

}  // namespace sluice
