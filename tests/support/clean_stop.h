#pragma once

#include <gtest/gtest.h>

#include "tests/support/server.h"

namespace sluice::test {

inline void stop_and_verify(Server& server) {
  const Exit stopped = server.stop();
  EXPECT_TRUE(stopped.ok()) << stopped;
  const Exit verified = run(sluice_command({"store", "verify", "--data", server.data()}));
  EXPECT_TRUE(verified.ok()) << verified;
}

}  // namespace sluice::test
