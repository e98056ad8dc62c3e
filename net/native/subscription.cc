#include "net/native/subscription.h"

#include <utility>

#include "storage/codec/record.h"

namespace sluice::native {

Result<> Subscription::start(service::Session& session, api::Watch request) {
  whole_objects_ = request.whole_objects;
  auto watch = session.watch(std::move(request), *this);
  SLUICE_TRY(watch);
  watch_ = *std::move(watch);
  return {};
}

void Subscription::on_start(Revision revision) { outbox_.send(id_, protocol::Started{revision}); }

void Subscription::on_events(std::span<const service::Event> events) {
  thread_local protocol::Events encoded;  // Kept for its capacity.
  encoded.clear();
  for (const service::Event& event : events) encoded.push_back({event.sight, record_of(event)});
  outbox_.send_events(id_, encoded);
}

void Subscription::on_bookmark(Revision revision) {
  outbox_.send(id_, protocol::Bookmark{revision});
}

void Subscription::on_end(const Error& why) { std::exchange(on_end_, nullptr)(why); }

// The journal's own bytes where they serve; otherwise one encoding for all subscribers.
std::string_view Subscription::record_of(const service::Event& event) const {
  const bool new_to_client =
      event.sight == api::Sight::Existing || event.sight == api::Sight::Entered;
  const bool add_definition = (whole_objects_ || new_to_client) && !event.change->redefines();
  if (!add_definition && !event.record.empty()) return event.record;

  std::string& cached =
      event.cached(add_definition ? service::Encoding::NativeWhole : service::Encoding::Native);
  if (cached.empty()) {
    codec::append_record(cached, *event.change,
                         add_definition ? codec::Extent::Whole : codec::Extent::Changed);
  }
  return cached;
}

}  // namespace sluice::native
