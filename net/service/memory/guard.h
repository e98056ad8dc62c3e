#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "engine/lifecycle/author.h"
#include "net/service/alarms.h"
#include "net/service/service.h"

namespace sluice::service {

// Counts the memory of the loaded objects, and refuses the writes for which there is no more.
//
// The count is a function of the objects alone, so a restart and every node of a group arrive at
// the same. What it cannot know, such as fragmentation, shows in the resident size, which is looked
// at only while there are writes.
class MemoryGuard {
 public:
  MemoryGuard(Alarms& alarms, const ServiceOptions& options);

  void start(std::size_t object_bytes) { object_bytes_ = object_bytes; }
  void observe(std::span<const Change> changes);
  MemoryStats stats() const;

  // Allows what `author` does, if there is memory for it. For one transaction.
  class GuardedAuthor final : public Author {
   public:
    GuardedAuthor(MemoryGuard& guard, const Author& author)
        : Author(author.name()), guard_(guard), author_(author) {}

    bool claims_only_own() const override { return author_.claims_only_own(); }
    Result<> may_try(const Operation& operation, const Object* before) const override {
      return author_.may_try(operation, before);
    }
    Result<> may_leave(const Operation& operation, const Object* before,
                       const Object& after) const override;

   private:
    MemoryGuard& guard_;
    const Author& author_;
    mutable std::size_t growth_ = 0;  // Of the operations so far.
  };

 private:
  // `growth` is that of the whole transaction, and `bound` what objects may then take.
  Result<> check(std::size_t growth, std::size_t bound);
  void measure();  // Unless it has just done so. Near the limit, that also frees what it can.

  Alarms& alarms_;
  MemoryOptions options_;
  std::function<void(Severity, std::string_view)> log_;
  std::size_t object_bytes_ = 0;
  std::uint64_t refusals_ = 0;
  bool was_resident_too_large_ = false;
  Instant next_measurement_;
  Instant next_warning_;
};

}  // namespace sluice::service
