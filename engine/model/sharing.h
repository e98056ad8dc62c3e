#pragma once

#include <array>
#include <cstddef>

#include "engine/model/object.h"

namespace sluice {

// The units of one batch of jobs are nearly alike. This lets their equal parts share memory, by
// remembering the last few values of each. No value changes. One thread at a time.
class Sharing {
 public:
  // Both require a unit's.
  void share(Definition& definition);
  void share(UnitStatus& status);

 private:
  template <class Shared>
  class Recent {
   public:
    // The remembered value that equals `value`, which is remembered if there is none.
    const Shared& shared_copy_of(const Shared& value);
    void share(Shared& value);

   private:
    std::array<Shared, 8> values_;
    std::size_t next_ = 0;
  };

  Recent<Labels> labels_;
  Recent<Labels> annotations_;
  Recent<List<FieldManager>> managers_;
  Recent<List<PodSet>> pod_sets_;
  Recent<Decimals> pod_requests_;
  Recent<Box<Admission>> admissions_;
  Recent<List<PodSetRequest>> requests_;
  Recent<Text> messages_;
};

}  // namespace sluice
