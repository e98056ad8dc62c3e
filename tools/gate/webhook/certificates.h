#pragma once

#include <string>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/time.h"
#include "net/tls/context.h"
#include "storage/codec/json/value.h"

namespace sluice::gate::webhook {

// A certificate and its key, in PEM.
struct KeyPair {
  std::string certificate;
  std::string key;
};

// The API server trusts all three, and each spends a third of its life in each place. So one is
// trusted long before any replica serves it, and long after the last has stopped.
struct Certificates {
  std::string previous;
  KeyPair current;
  KeyPair next;

  std::string bundle() const { return previous + current.certificate + next.certificate; }
};

struct Terms {
  std::string common_name;         // If empty, one that no other certificate has.
  std::vector<std::string> hosts;  // Names or numeric addresses.
  std::string purposes;            // As "serverAuth,clientAuth". Empty for an authority.
  Duration life{};
};

// Without an issuer it signs itself.
Result<KeyPair> make_certificate(const Terms& terms, const KeyPair* issuer, Timestamp now);
// Whether it has its key, names the hosts, is from that issuer if there is one, and lasts so long.
bool is_good_until(Timestamp time, const KeyPair& pair, const std::vector<std::string>& hosts,
                   const KeyPair* issuer = nullptr);

// For a server. It signs itself, and can sign no other.
Result<KeyPair> make_key_pair(const std::string& host, Timestamp now, Duration life);
Result<tls::Context> serving_context(const KeyPair& pair);

// What should be stored now: `stored` itself, or that moved on by one place, or new ones if it is
// empty, damaged or for another host.
Result<Certificates> renewed(const Certificates& stored, const std::string& host, Timestamp now,
                             Duration life);

// To and from the `data` of a Secret. What cannot be read is empty.
codec::Json to_secret_data(const Certificates& certificates);
Certificates from_secret_data(const codec::Json& data);

}  // namespace sluice::gate::webhook
