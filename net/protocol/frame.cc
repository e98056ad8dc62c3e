#include "net/protocol/frame.h"

#include <array>
#include <cstdint>

#include "engine/model/check.h"
#include "engine/model/syntax.h"

namespace sluice::protocol {

// The builder needs zeros, and leaves zeros behind.
capnp::MallocMessageBuilder start_frame() {
  constexpr std::size_t words = 1024;
  thread_local std::array<std::uint64_t, words> scratch{};
  return capnp::MallocMessageBuilder(
      kj::arrayPtr(reinterpret_cast<capnp::word*>(scratch.data()), words));
}

void append_frame(std::string& out, capnp::MessageBuilder& frame) {
  struct Appender : kj::OutputStream {
    explicit Appender(std::string& to) : text(to) {}
    using kj::OutputStream::write;
    void write(const void* bytes, std::size_t size) override {
      text.append(static_cast<const char*>(bytes), size);
    }
    std::string& text;
  } appender(out);
  capnp::writeMessage(appender, frame);
}

capnp::FlatArrayMessageReader open_frame(std::string_view frame) {
  SLUICE_CHECK(reinterpret_cast<std::uintptr_t>(frame.data()) % sizeof(capnp::word) == 0);
  const std::size_t words = frame.size() / sizeof(capnp::word);
  capnp::ReaderOptions options;
  options.traversalLimitInWords = 2 * words;
  return {kj::arrayPtr(reinterpret_cast<const capnp::word*>(frame.data()), words), options};
}

void reject(std::string field, std::string message) {
  throw Error{.code = Code::Malformed, .message = std::move(message), .field = std::move(field)};
}

Error broken_frame(const kj::Exception& exception) {
  return {.code = Code::Malformed,
          .message = "a frame is broken: " + printable(exception.getDescription().cStr())};
}

}  // namespace sluice::protocol
