#pragma once

#include <functional>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/transaction.h"

namespace sluice::service {

template <class T = void>
using Reply = std::function<void(Result<T>)>;

// What a transaction did. Unlike an api::Receipt, it always has the objects.
struct Receipt {
  Revision revision{};  // The head after the transaction and the admissions that it included.
  std::vector<OperationResult> results;
  std::vector<Change> changes;  // Of a dry run only.
};

}  // namespace sluice::service
