#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <vector>

#include "net/tls/context.h"

// What this folder's sources share. Nothing else includes it.
namespace sluice::tls {

template <class T>
std::unique_ptr<T, void (*)(T*)> owned(T* object, void (*release)(T*)) {
  return {object, release};
}

// The handshake accepts the authorities of both kinds, so they are told apart afterwards.
struct Context::Trust {
  using Store = std::unique_ptr<X509_STORE, void (*)(X509_STORE*)>;

  Store clients{X509_STORE_new(), X509_STORE_free};
  Store proxies{X509_STORE_new(), X509_STORE_free};
  std::vector<std::string> proxy_names;
};

// Also empties the thread's queue of errors, which would otherwise spoil a later call.
inline std::string take_reason() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "no reason given";
}

}  // namespace sluice::tls
