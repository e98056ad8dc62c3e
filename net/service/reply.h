#pragma once

#include <functional>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/limits.h"
#include "engine/model/transaction.h"

namespace sluice::service {

template <class T = void>
using Reply = std::function<void(Result<T>)>;

// A receipt shows no objects past this, and a dry run whose changes pass it is refused.
inline constexpr std::size_t receipt_bytes_max = 4 * limits::request_bytes_max;

// What a receipt is wanted for. For keys alone, its objects may lack their large fields.
enum class Shown : std::uint8_t { Objects, Keys };

// What a transaction did. Unlike an api::Receipt, it always has the objects.
struct Receipt {
  Revision revision{};  // The head after the transaction and the admissions that it included.
  std::vector<OperationResult> results;
  std::vector<Change> changes;  // Of a dry run only.
  Shown shown = Shown::Objects;
};

}  // namespace sluice::service
