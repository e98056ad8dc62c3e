#pragma once

#include <cstddef>
#include <map>

#include "storage/codec/json/value.h"

namespace sluice::kube {

// Edits many members of one object without a scan for each, which a large patch would make
// quadratic. Anything else than an object becomes one.
class MemberEditor {
 public:
  MemberEditor(codec::Json& object, std::size_t edits);

  // Added as null if need be. Each name may be asked for once.
  codec::Json& operator[](const Text& name);
  void remove_nulls();

 private:
  codec::Json& object_;
  bool is_indexed_;
  std::map<Text, std::size_t> index_;
};

}  // namespace sluice::kube
