#pragma once

#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "storage/codec/json/value.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {

// Changes one value in a text of documents. Nearly every change of bytes breaks the syntax or a
// field's name, and so never reaches the rules and the engine behind the parser.
class DocumentMutator {
 public:
  // It borrows values from the same place in these texts.
  explicit DocumentMutator(const Inputs& examples);

  // One line of JSON for each document. Empty if the text cannot be read.
  std::optional<std::string> mutate(std::string_view text, unsigned seed);

 private:
  void change(const std::string& place, codec::Json& value);
  const codec::Json& any_of(const std::vector<codec::Json>& values);

  std::map<std::string, std::vector<codec::Json>> seen_;
  std::vector<codec::Json> edge_values_;
  std::minstd_rand random_;
};

}  // namespace sluice::fuzz
