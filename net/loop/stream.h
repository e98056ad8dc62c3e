#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/address/address.h"
#include "net/address/peer.h"
#include "net/loop/loop.h"

namespace sluice {

// An ordered byte stream in both directions. It is abstract so that one stream can wrap another,
// as TLS does. Destroying it closes it at once and drops what is unsent.
class Stream {
 public:
  // Called from the loop, never from within a call to the stream. Each call may destroy the stream.
  class Handler {
   public:
    // Returns how many of the bytes it has used. The rest is offered again, together with what
    // follows, when more arrives or after resume(); the handler must bound it. `bytes` starts on a
    // multiple of eight if the handler only ever uses multiples of eight.
    virtual std::size_t on_data(std::string_view bytes) = 0;
    // The peer sends no more, and all that it sent has been offered. It may still be reading.
    virtual void on_end() = 0;
    // The stream was congested and is no longer.
    virtual void on_writable() = 0;
    // The stream broke, or finish() is done. Nothing follows.
    virtual void on_closed() = 0;

   protected:
    ~Handler() = default;
  };

  virtual ~Stream() = default;

  // Starts reading. Call it first. A later call hands a paused stream over to another handler.
  virtual void start(Handler& handler) = 0;
  virtual void pause() = 0;  // No on_data or on_end until resume().
  virtual void resume() = 0;

  // Copies the bytes. All writes of one turn of the loop leave in one system call. It never
  // refuses: a writer that can produce without end must stop while the stream is congested. When a
  // loop's streams have more than limits::unsent_bytes_max unsent, some of them break.
  virtual void write(std::string_view bytes) = 0;
  virtual std::size_t unsent() const = 0;
  // From when limits::connection_unsent_bytes_max are unsent until half of that is left. While the
  // loop's streams have much unsent, each is allowed less.
  virtual bool congested() const = 0;

  // Sends what is unsent, ends the stream, and calls on_closed. Input and later writes are
  // discarded. A peer that neither reads nor closes holds this up, so the owner needs a deadline.
  virtual void finish() = 0;

  virtual Peer peer() const = 0;  // Whole from the first on_data on.
};

// Connects over TCP to one of resolve()'s ways. It takes writes at once, and closes if it fails.
Result<std::unique_ptr<Stream>> dial(Loop& loop, const std::string& way);

class TlsAcceptor;

struct ListenOptions {
  TlsAcceptor* tls = nullptr;          // It must outlive the listener.
  std::optional<std::uint32_t> group;  // Whose members are let in without TLS.
  bool trust_loopback = false;         // Every peer of plain TCP is LocalUser::Trusted.
};

// Accepts connections for as long as it lives.
class Listener {
 public:
  using OnAccept = std::function<void(std::unique_ptr<Stream>)>;

  // A Unix socket is its owner's and the group's alone. It replaces a socket file on which nobody
  // listens, and is removed with the listener. An error is one line that says what to do.
  static Result<std::unique_ptr<Listener>> open(Loop& loop, const Address& address,
                                                OnAccept on_accept,
                                                const ListenOptions& options = {});
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  const Address& address() const;  // With the real port, if 0 was asked for.

 private:
  struct State;
  explicit Listener(State* state) : state_(state) {}

  State* state_;  // libuv frees it.
};

}  // namespace sluice
