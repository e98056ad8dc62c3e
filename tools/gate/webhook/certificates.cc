#include "tools/gate/webhook/certificates.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <chrono>
#include <cstdint>
#include <ctime>
#include <memory>

namespace sluice::gate::webhook {
namespace {

using codec::Json;

// The API server's clock may be behind ours.
constexpr std::chrono::hours clock_skew_max{1};

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

std::time_t seconds_of(Timestamp time) { return std::chrono::system_clock::to_time_t(time); }

bool is_numeric(const std::string& host) {
  return Owned<ASN1_OCTET_STRING>(a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free) != nullptr;
}

bool extend(X509* certificate, int id, const std::string& value) {
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str()),
                                        X509_EXTENSION_free);
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

std::string text_in(BIO* memory) {
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(memory, &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

// Null unless the pair can be served as `host`.
Owned<X509> read_usable(const KeyPair& pair, const std::string& host) {
  const Owned<BIO> text(BIO_new_mem_buf(pair.certificate.c_str(), -1), BIO_vfree);
  Owned<X509> read(PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), X509_free);
  const bool usable = read && serving_context(pair) &&
                      (X509_check_ip_asc(read.get(), host.c_str(), 0) == 1 ||
                       X509_check_host(read.get(), host.data(), host.size(), 0, nullptr) == 1);
  ERR_clear_error();
  if (!usable) read.reset();
  return read;
}

bool lasts_until(const X509& certificate, Timestamp time) {
  return ASN1_TIME_cmp_time_t(X509_get0_notAfter(&certificate), seconds_of(time)) >= 0;
}

}  // namespace

Result<KeyPair> make_key_pair(const std::string& host, Timestamp now, Duration life) {
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Owned<X509> certificate(X509_new(), X509_free);
  const Owned<BIO> certificate_text(BIO_new(BIO_s_mem()), BIO_vfree);
  const Owned<BIO> key_text(BIO_new(BIO_s_mem()), BIO_vfree);
  X509* made = certificate.get();
  std::uint64_t serial = 0;
  const bool has_serial = RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1;
  // Of trusted certificates with one subject, some clients try only the first.
  const std::string subject = fmt::format("sluice-gate {:x}", serial);
  const auto* name = reinterpret_cast<const unsigned char*>(subject.c_str());
  const bool done =
      has_serial && key && certificate && certificate_text && key_text &&
      X509_set_version(made, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial) == 1 &&
      ASN1_TIME_set(X509_getm_notBefore(made), seconds_of(now - clock_skew_max)) != nullptr &&
      ASN1_TIME_set(X509_getm_notAfter(made), seconds_of(now + life)) != nullptr &&
      X509_NAME_add_entry_by_NID(X509_get_subject_name(made), NID_commonName, MBSTRING_UTF8, name,
                                 -1, -1, 0) == 1 &&
      X509_set_issuer_name(made, X509_get_subject_name(made)) == 1 &&
      X509_set_pubkey(made, key.get()) == 1 &&
      extend(made, NID_basic_constraints, "critical,CA:FALSE") &&
      extend(made, NID_ext_key_usage, "serverAuth") &&
      extend(made, NID_subject_alt_name, (is_numeric(host) ? "IP:" : "DNS:") + host) &&
      X509_sign(made, key.get(), EVP_sha256()) > 0 &&
      PEM_write_bio_X509(certificate_text.get(), made) == 1 &&
      PEM_write_bio_PrivateKey(key_text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) ==
          1;
  ERR_clear_error();
  if (!done) return fail(Code::Io, "OpenSSL cannot make a certificate for " + host);
  return KeyPair{text_in(certificate_text.get()), text_in(key_text.get())};
}

Result<tls::Context> serving_context(const KeyPair& pair) {
  return tls::Context::for_server(
      {.certificate = {"tls.crt", pair.certificate}, .key = {"tls.key", pair.key}});
}

Result<Certificates> renewed(const Certificates& stored, const std::string& host, Timestamp now,
                             Duration life) {
  const auto current = read_usable(stored.current, host);
  const auto next = read_usable(stored.next, host);
  // The current one runs short only if no gate was there to replace it in time.
  if (current && next && lasts_until(*current, now + life / 6) &&
      lasts_until(*next, now + life * 2 / 3)) {
    return stored;
  }
  const auto promoted =
      next && lasts_until(*next, now) ? stored.next : make_key_pair(host, now, life);
  const auto following = make_key_pair(host, now, life);
  SLUICE_TRY(promoted);
  SLUICE_TRY(following);
  return Certificates{current ? stored.current.certificate : "", *promoted, *following};
}

Json to_secret_data(const Certificates& certificates) {
  Json data;
  const auto put = [&](const char* name, const std::string& text) {
    if (!text.empty()) data.set(name, Json::string(absl::Base64Escape(text)));
  };
  put("previous.crt", certificates.previous);
  put("tls.crt", certificates.current.certificate);
  put("tls.key", certificates.current.key);
  put("next.crt", certificates.next.certificate);
  put("next.key", certificates.next.key);
  return data;
}

Certificates from_secret_data(const Json& data) {
  const auto get = [&](const char* name) {
    std::string text;
    return absl::Base64Unescape(data[name].text().str(), &text) ? text : std::string();
  };
  return {
      get("previous.crt"), {get("tls.crt"), get("tls.key")}, {get("next.crt"), get("next.key")}};
}

}  // namespace sluice::gate::webhook
