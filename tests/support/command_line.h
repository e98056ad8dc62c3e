#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <sstream>
#include <string>

#include "tests/support/eventually.h"
#include "tests/support/server.h"

namespace sluice::test {

// The words of a command line, followed by arguments that have spaces in them.
inline Arguments words(const std::string& line, const Arguments& more = {}) {
  Arguments all;
  std::istringstream stream(line);
  for (std::string word; stream >> word;) all.push_back(word);
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

// Each run of spaces becomes one, so that a test does not depend on a table's widths.
inline std::string squeezed(std::string text) {
  const auto both_spaces = [](char a, char b) { return a == ' ' && b == ' '; };
  text.erase(std::unique(text.begin(), text.end(), both_spaces), text.end());
  return text;
}

inline testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text;
}

// A user at a shell, with a server.
class CommandLine : public testing::Test {
 protected:
  // Expects success, and returns stdout, squeezed.
  std::string ok(const std::string& line, const Arguments& more = {}) const {
    const Exit exit = server_.sluice(words(line, more));
    EXPECT_TRUE(exit.ok()) << line << '\n' << exit;
    return squeezed(exit.out);
  }

  // Expects that exit code and one line on stderr, and returns the line.
  std::string refused(const std::string& line, int code = 1) const {
    const Exit exit = server_.sluice(words(line));
    EXPECT_EQ(exit.code, code) << line << '\n' << exit;
    EXPECT_EQ(exit.err.find('\n') + 1, exit.err.size()) << line << '\n' << exit;
    return exit.err;
  }

  // "a=admitted b=pending", of the units in `default`.
  std::string phases() const {
    std::istringstream table(ok("get units"));
    std::string summary;
    std::string line;
    for (std::getline(table, line); std::getline(table, line);) {
      const Arguments cells = words(line);
      summary += (summary.empty() ? "" : " ") + cells.at(0) + "=" + cells.at(2);
    }
    return summary;
  }

  Server& server() { return server_; }

 private:
  Server server_;
};

}  // namespace sluice::test
