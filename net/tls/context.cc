#include "net/tls/context.h"

#include <fmt/core.h>
#include <openssl/pem.h>

#include <vector>

#include "engine/model/check.h"
#include "net/tls/openssl.h"

namespace sluice::tls {
namespace {

using Certificate = std::unique_ptr<X509, void (*)(X509*)>;

tl::unexpected<Error> bad_file(const File& file, std::string_view fault) {
  ERR_clear_error();
  return fail(Code::Invalid, fmt::format("{} {}", file.path, fault));
}

auto reader_of(const File& file) {
  return owned(BIO_new_mem_buf(file.text.data(), static_cast<int>(file.text.size())), BIO_vfree);
}

// OpenSSL's own would ask at the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

Result<std::vector<Certificate>> certificates_in(const File& file) {
  const auto reader = reader_of(file);
  std::vector<Certificate> all;
  ERR_clear_error();
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, no_password, nullptr)) {
    all.push_back(owned(next, X509_free));
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return bad_file(file, "has a certificate that is damaged or cut short");
  }
  if (all.empty()) return bad_file(file, "holds no certificate in PEM form");
  ERR_clear_error();
  return all;
}

Result<> use_certificate(SSL_CTX* context, const File& certificate, const File& key_file) {
  const auto chain = certificates_in(certificate);
  SLUICE_TRY(chain);
  const auto key =
      owned(PEM_read_bio_PrivateKey(reader_of(key_file).get(), nullptr, no_password, nullptr),
            EVP_PKEY_free);
  if (!key) return bad_file(key_file, "holds no private key in PEM form without a password");
  if (X509_check_private_key(chain->front().get(), key.get()) != 1) {
    return bad_file(key_file, "is not the key of the first certificate in " + certificate.path);
  }
  bool usable = SSL_CTX_use_certificate(context, chain->front().get()) == 1 &&
                SSL_CTX_use_PrivateKey(context, key.get()) == 1;
  for (std::size_t i = 1; usable && i < chain->size(); ++i) {
    usable = SSL_CTX_add1_chain_cert(context, (*chain)[i].get()) == 1;
  }
  if (!usable) return bad_file(certificate, "cannot be used: " + take_reason());
  return {};
}

Result<> add_authorities(X509_STORE* store, const File& file) {
  if (!file) return {};
  const auto authorities = certificates_in(file);
  SLUICE_TRY(authorities);
  // An intermediate that is listed is trusted without its root, as by Kubernetes' clients.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  for (const Certificate& authority : *authorities) {
    if (X509_STORE_add_cert(store, authority.get()) != 1) {
      return bad_file(file, "cannot be used: " + take_reason());
    }
  }
  return {};
}

}  // namespace

Result<Files> read_files(const std::string& certificate, const std::string& key,
                         const std::string& authorities) {
  Files files;
  for (const auto& [path, file] :
       {std::pair(&certificate, &files.certificate), std::pair(&key, &files.key),
        std::pair(&authorities, &files.authorities)}) {
    Result<File> read = read_file(*path);
    SLUICE_TRY(read);
    *file = *std::move(read);
  }
  return files;
}

Result<Context> Context::make(const Files& files) {
  Context made;
  made.native_.reset(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  SSL_CTX* context = made.native_.get();
  if (context == nullptr) return fail(Code::Io, "cannot set up TLS: " + take_reason());
  if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION) {
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  }
  SLUICE_CHECK(SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20") == 1);
  // No session is resumed, so every connection's certificate meets the authorities of the moment.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);

  if (files.certificate) SLUICE_TRY(use_certificate(context, files.certificate, files.key));
  for (const File* file : {&files.authorities, &files.proxy_authorities}) {
    SLUICE_TRY(add_authorities(SSL_CTX_get_cert_store(context), *file));
    if (*file) SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  }
  if (files.proxy_authorities) {
    const auto trust = std::make_shared<Trust>();
    SLUICE_CHECK(trust->clients && trust->proxies);
    SLUICE_TRY(add_authorities(trust->clients.get(), files.authorities));
    SLUICE_TRY(add_authorities(trust->proxies.get(), files.proxy_authorities));
    trust->proxy_names = files.proxy_names;
    made.trust_ = trust;
  }
  return made;
}

Result<Context> Context::for_server(const Files& files) {
  SLUICE_CHECK(files.certificate && files.key);
  return make(files);
}

Result<Context> Context::for_client(const Files& files) {
  if (!files.certificate != !files.key) {
    return fail(Code::Invalid, "a client certificate and its key must be given together");
  }
  Result<Context> made = make(files);
  if (made && !files.authorities) {
    SSL_CTX_set_default_verify_paths(made->native_.get());
    SSL_CTX_set_verify(made->native_.get(), SSL_VERIFY_PEER, nullptr);
  }
  return made;
}

}  // namespace sluice::tls
