#pragma once

#include <cstdlib>
#include <optional>
#include <string>

#include "tests/support/process.h"

namespace sluice::test {

inline std::optional<std::string> python_with_capnp() {
  const char* named = secure_getenv("PYCAPNP_PYTHON");
  const std::string python = named == nullptr ? "python3" : named;
  if (!run({"env", python, "-c", "import capnp"}).ok()) return std::nullopt;
  return python;
}

}  // namespace sluice::test
