#pragma once

namespace sluice {

[[noreturn]] void fail_check(const char* condition, const char* file, int line);

}  // namespace sluice

// For what only a bug of ours can break; on in every build. A crash costs a restart, whereas a
// wrong count, once stored, stays.
#define SLUICE_CHECK(condition) \
  ((condition) ? void() : ::sluice::fail_check(#condition, __FILE__, __LINE__))
