#include "tests/support/certificates.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace sluice::test {
namespace {

void require_success(bool done) {
  if (!done) throw std::runtime_error("OpenSSL could not make a certificate");
}

template <class Write>
std::string written_by(Write write) {
  const std::unique_ptr<BIO, void (*)(BIO*)> memory(BIO_new(BIO_s_mem()), BIO_vfree);
  require_success(write(memory.get()) == 1);
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

void add_extension(X509* certificate, int id, const std::string& value) {
  X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str());
  require_success(extension != nullptr && X509_add_ext(certificate, extension, -1) == 1);
  X509_EXTENSION_free(extension);
}

}  // namespace

Certificate::Certificate(const std::string& common_name)
    : Certificate(common_name, {.is_authority = true}, nullptr) {}

Certificate::Certificate(const std::string& common_name, const CertificateTerms& terms,
                         const Certificate* issuer)
    : key_(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free),
      certificate_(X509_new(), X509_free) {
  using std::chrono::seconds;
  if (issuer == nullptr) issuer = this;
  X509* made = certificate_.get();
  X509_set_version(made, X509_VERSION_3);
  static long serial = 0;
  ASN1_INTEGER_set(X509_get_serialNumber(made), ++serial);
  X509_gmtime_adj(X509_getm_notBefore(made), -seconds(std::chrono::days(2)).count());
  X509_gmtime_adj(X509_getm_notAfter(made), seconds(terms.time_left).count());
  X509_NAME_add_entry_by_NID(X509_get_subject_name(made), NID_commonName, MBSTRING_UTF8,
                             reinterpret_cast<const unsigned char*>(common_name.c_str()), -1, -1,
                             0);
  X509_set_issuer_name(made, X509_get_subject_name(issuer->certificate_.get()));
  X509_set_pubkey(made, key_.get());
  add_extension(made, NID_basic_constraints, terms.is_authority ? "critical,CA:TRUE" : "CA:FALSE");
  if (!terms.names.empty()) add_extension(made, NID_subject_alt_name, terms.names);
  require_success(X509_sign(made, issuer->key_.get(), EVP_sha256()) > 0);
}

Certificate Certificate::issue(const std::string& common_name,
                               const CertificateTerms& terms) const {
  return {common_name, terms, this};
}

Certificate Certificate::issue_for_loopback() const {
  return issue("server", {.names = "DNS:localhost,IP:127.0.0.1"});
}

std::string Certificate::pem() const {
  return written_by([&](BIO* out) { return PEM_write_bio_X509(out, certificate_.get()); });
}

std::string Certificate::key_pem(const std::string& password) const {
  return written_by([&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key_.get(), password.empty() ? nullptr : EVP_aes_128_cbc(),
                                    reinterpret_cast<const unsigned char*>(password.data()),
                                    static_cast<int>(password.size()), nullptr, nullptr);
  });
}

tls::Files Certificate::files(const Certificate& trusted) const {
  return {{"own.crt", pem()}, {"own.key", key_pem()}, {"ca.crt", trusted.pem()}};
}

void Certificate::save(const std::string& stem) const {
  save_secret(stem + ".crt", pem());
  save_secret(stem + ".key", key_pem());
}

void save_secret(const std::string& path, const std::string& text) {
  namespace fs = std::filesystem;
  const std::string draft = path + ".new";
  std::ofstream(draft) << text;
  fs::permissions(draft, fs::perms::owner_read | fs::perms::owner_write);
  fs::rename(draft, path);
}

}  // namespace sluice::test
