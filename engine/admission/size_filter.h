#pragma once

#include <span>

#include "engine/books/books.h"

namespace sluice {

// A quick test that errs on the side of hope: false only if no unit of that shape, with at least
// these sizes and at or behind `order`, could fit or find victims in the queue.
bool might_act_in(const TreeQueue& queue, const Settings& settings, const Shape& shape,
                  std::span<const Amount> sizes, QueueOrder order);

}  // namespace sluice
