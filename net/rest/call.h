#pragma once

#include <span>
#include <string>

#include "net/kube/handlers.h"
#include "storage/codec/json/fields.h"

// What the routes share.
namespace sluice::rest {

using Segments = std::span<const std::string>;

// It lasts only for the call that it is passed to. Its session and responder outlive the answer.
struct Call : kube::Connection {
  const kube::Request& request;
  Segments path;  // After the prefix.

  // Of a path that starts with namespaces/NS/PLURAL/NAME.
  Key key(Kind kind) const { return {kind, path[1], path[3]}; }
};

// A Status in the error's own words, with the index of a refused operation in its details.
http::Response plain_failure(const Error& error);

template <class Message>
std::string json_text_of(const Message& message) {
  std::string text;
  codec::FieldWriter(text).write(codec::description_of<Message>(), &message);
  return text;
}

}  // namespace sluice::rest
