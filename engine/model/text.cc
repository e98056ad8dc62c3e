#include "engine/model/text.h"

#include <atomic>
#include <cstdint>
#include <new>
#include <ostream>

#include "engine/model/check.h"

namespace sluice {
namespace {

using Owners = std::atomic<std::uint32_t>;

Owners& owners_of(char* data) { return *reinterpret_cast<Owners*>(data - sizeof(Owners)); }

}  // namespace

Text::Text(std::string_view text) {
  if (text.size() < bytes_.size()) {
    text.copy(bytes_.data(), text.size());
    bytes_.back() = static_cast<char>(text.size());
    return;
  }
  auto* owners = new (::operator new(sizeof(Owners) + text.size())) Owners(1);
  const Long held{reinterpret_cast<char*>(owners + 1), static_cast<unsigned>(text.size())};
  text.copy(held.data, text.size());
  std::memcpy(bytes_.data(), &held, sizeof held);
  bytes_.back() = long_tag;
}

Text Text::on_disk(std::size_t size) {
  Text text;
  const Long held{nullptr, static_cast<unsigned>(size)};
  std::memcpy(text.bytes_.data(), &held, sizeof held);
  text.bytes_.back() = on_disk_tag;
  return text;
}

// Showing or storing an empty text in its place would lose the bytes.
void Text::stop_for_view_of_nothing() {
  fail_check("a text that is read is in memory", __FILE__, __LINE__);
}

void Text::retain() const noexcept {
  owners_of(as_long().data).fetch_add(1, std::memory_order_relaxed);
}

void Text::let_go() const noexcept {
  Owners& owners = owners_of(as_long().data);
  if (owners.fetch_sub(1, std::memory_order_acq_rel) == 1) ::operator delete(&owners);
}

std::ostream& operator<<(std::ostream& out, const Text& text) { return out << text.view(); }

}  // namespace sluice
