#include "net/rest/write_once.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <array>
#include <cstring>

#include "engine/model/syntax.h"

namespace sluice::rest {
namespace {

constexpr std::size_t key_bytes_max = 255;

// Both this and the next are stored, so they never change.
Uid client_for(const Text& identity, std::string_view key) {
  const std::string text = identity.str() + '\n' + std::string(key);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  std::array<std::uint64_t, 2> words{};
  std::memcpy(words.data(), digest.data(), sizeof words);
  return {words[0], words[1]};
}

// Tells a retry from another request with the same key.
std::uint64_t sequence_for(const Call& call, const codec::Json& body) {
  List<codec::Json> parts{codec::Json::string(call.request.message.method), body};
  for (const std::string& segment : call.path) parts.push_back(codec::Json::string(segment));
  return codec::hash_of(codec::Json::array(std::move(parts))) | service::keyed_sequence;
}

// Keeps the key's session until the connection's next request or its end.
struct KeyedJob final : kube::Job {
  explicit KeyedJob(std::unique_ptr<service::Session> keyed) : session(std::move(keyed)) {}
  void on_writable() override {}

  std::unique_ptr<service::Session> session;
};

}  // namespace

Result<> write_once(const Call& call, const codec::Json& body, Write write,
                    service::Reply<service::Receipt> reply) {
  const http::Message& message = call.request.message;
  const std::string_view key = trim(message.header("idempotency-key"));
  if (key.empty()) {
    write(call.session, 0, std::move(reply));
    return {};
  }
  if (key.size() > key_bytes_max) {
    return fail(Code::Malformed,
                fmt::format("the Idempotency-Key must have at most {} bytes", key_bytes_max));
  }
  std::optional<Revision> since;
  if (const std::string_view text = trim(message.header("sluice-since")); !text.empty()) {
    const Result<Revision> named = kube::parse_revision("Sluice-Since", text);
    SLUICE_TRY(named);
    since = *named;
  }
  SLUICE_TRY(call.session.permissions());

  auto job = std::make_unique<KeyedJob>(
      call.session.for_key(client_for(call.session.permissions()->name, key)));
  service::Session& session = *job->session;
  call.job = std::move(job);
  session.find_keyed_write(
      since, [&session, sequence = sequence_for(call, body), write = std::move(write),
              reply = std::move(reply)](Result<std::optional<storage::ClientTransaction>> found) {
        if (!found) return reply(tl::unexpected(found.error()));
        if (!*found) return write(session, sequence, reply);
        if ((*found)->sequence != sequence) {
          return reply(fail(Code::Invalid, "the Idempotency-Key was used for another request"));
        }
        reply(service::Receipt{(*found)->revision, std::move((*found)->results)});
      });
  return {};
}

}  // namespace sluice::rest
