#pragma once

#include <memory>
#include <stop_token>

#include "net/client/client.h"

namespace sluice::client {

// A claim that is kept alive while its holder works. It borrows the client until finish(), fail(),
// release() or its destruction: meanwhile a thread of its own uses the client to renew the lease
// and to listen for an eviction, and the holder must not.
class HeldClaim {
 public:
  // Blocks as the request says. Its count must be 1.
  static Result<HeldClaim> take(Client& client, const api::ClaimNext& request);

  HeldClaim(HeldClaim&& other) noexcept;
  HeldClaim& operator=(HeldClaim&& other) = delete;
  ~HeldClaim();  // Releases a claim that is still held.

  const Object& unit() const;  // As it was claimed.
  Revision epoch() const;      // Lets other systems refuse the writes of an earlier holder.

  // A stop is requested when the unit is evicted, when the claim has ended, and when renewals have
  // failed until only a quarter of the lease is left. The holder should then stop its work and call
  // release().
  std::stop_token stop_token() const;

  // Conflict if the claim has ended.
  Result<> finish(op::Finish how = {});
  Result<> fail(op::Fail how = {});
  Result<> release();

 private:
  class Keeper;
  explicit HeldClaim(std::unique_ptr<Keeper> keeper);

  std::unique_ptr<Keeper> keeper_;
};

}  // namespace sluice::client
