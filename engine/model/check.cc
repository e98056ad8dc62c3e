#include "engine/model/check.h"

#include <cstdio>
#include <cstdlib>

namespace sluice {

void fail_check(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "sluice: broken invariant at %s:%d: %s\n", file, line, condition);
  std::abort();
}

}  // namespace sluice
