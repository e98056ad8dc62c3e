#pragma once

#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/engine.h"
#include "engine/model/filter.h"

// The access rules, as docs/access.md states them. Every refusal is Forbidden.
namespace sluice::service {

enum class Role : std::uint8_t { Reader, Submitter, Admin, Worker };

// A value, or the name of the priority class that has it.
using PriorityCap = std::variant<std::int32_t, Text>;

// An identity and what it may do.
struct Permissions {
  Text name;
  Role role = Role::Reader;
  std::vector<Text> namespaces;  // Empty means all.
  PriorityCap priority_max = 0;  // Of a submitter's units.

  bool operator==(const Permissions&) const = default;

  bool covers(const Text& ns) const;
  bool sees(const Key& key) const;

  Result<> may_read(const Key& key) const;
  Result<> may_read(const Filter& filter) const;
  // For what shows something of every namespace. `action` completes "may not ...".
  Result<> may_read_all(std::string_view action) const;
  Result<> may_read_positions(const Key& queue) const;
  Result<> may_back_up() const;
};

// The rules for writes. They judge what an operation does to an object, so they hold whether an API
// made it from a command, a replacement, a patch or an apply. It lasts for one call.
class PermittedAuthor final : public Author {
 public:
  PermittedAuthor(const Permissions& permissions, const Engine& engine)
      : Author(permissions.name), permissions_(permissions), engine_(engine) {}

  bool claims_only_own() const override { return permissions_.role == Role::Submitter; }
  Result<> may_try(const Operation& operation, const Object* before) const override;
  Result<> may_leave(const Operation& operation, const Object* before,
                     const Object& after) const override;

  // Taking or renewing a claim, which may be asked for long before it is applied.
  Result<> may_claim(const Key& key) const;

 private:
  Result<> may_submit(const Operation& operation, const Object* before) const;
  Result<> may_work(const Operation& operation, const Object* before) const;
  Result<> check_priority(const Object& unit) const;
  Result<std::int32_t> priority_max(const Key& unit) const;

  const Permissions& permissions_;
  const Engine& engine_;
};

}  // namespace sluice::service
