#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "net/tls/context.h"

struct evp_pkey_st;
struct x509_st;

namespace sluice::test {

struct CertificateTerms {
  std::string names;  // As "DNS:localhost,IP:127.0.0.1".
  bool is_authority = false;
  std::chrono::hours time_left{24};
};

// A certificate with a fresh key.
class Certificate {
 public:
  explicit Certificate(const std::string& common_name);  // An authority that signs itself.
  Certificate issue(const std::string& common_name, const CertificateTerms& terms = {}) const;
  Certificate issue_for_loopback() const;

  std::string pem() const;
  std::string key_pem(const std::string& password = {}) const;
  tls::Files files(const Certificate& trusted) const;
  // Writes STEM.crt and STEM.key.
  void save(const std::string& stem) const;

 private:
  Certificate(const std::string& common_name, const CertificateTerms& terms,
              const Certificate* issuer);

  std::shared_ptr<evp_pkey_st> key_;
  std::shared_ptr<x509_st> certificate_;
};

// For its owner alone, and by a rename, so that nobody reads half of it.
void save_secret(const std::string& path, const std::string& text);

}  // namespace sluice::test
