#include <gmock/gmock.h>

#include <future>
#include <utility>

#include "engine/model/limits.h"
#include "net/loop/tls_stream.h"
#include "net/tls/session.h"
#include "tests/support/certificates.h"
#include "tests/support/sockets.h"

namespace sluice {
namespace {

// One accepted stream, whose handler takes a line at a time and pauses, and its blocking peer.
class TlsStream : public testing::Test, public Stream::Handler {
 public:
  void SetUp() override {
    listener = Listener::open(loop, {.host = "127.0.0.1"},
                              [this](std::unique_ptr<Stream> accepted) {
                                stream = std::move(accepted);
                                stream->start(*this);
                                loop.stop();
                              },
                              {.tls = &acceptor})
                   .value();
    peer.emplace(to_string(listener->address()));
    loop.run();
  }

  std::size_t on_data(std::string_view bytes) override {
    const std::size_t used = bytes.find('\n') + 1;
    if (used == 0) return 0;
    stream->pause();
    note(std::string(bytes.substr(0, used - 1)));
    return used;
  }
  void on_end() override { note("end"); }
  void on_writable() override { note("writable"); }
  void on_closed() override {
    stream.reset();
    note("closed");
  }

  void note(std::string event) {
    last = std::move(event);
    loop.stop();
  }
  std::string next_event() {
    for (last.clear(); last.empty();) loop.run();
    return last;
  }

  // Sends the text in one piece with the end of the handshake. It blocks until the loop has run.
  void greet(const std::string& text, bool and_end) {
    while (!client.established()) {
      peer->send(std::exchange(wire, {}));
      ASSERT_TRUE(client.receive(peer->receive(), received, wire));
    }
    ASSERT_TRUE(client.send(text, wire));
    if (and_end) client.end(wire);
    peer->send(std::exchange(wire, {}));
  }
  std::future<void> greet_beside(const std::string& text, bool and_end = false) {
    return std::async(std::launch::async, [=, this] { greet(text, and_end); });
  }

  test::Certificate authority{"authority"};
  tls::Files server_files = authority.issue_for_loopback().files(authority);
  Loop loop;
  TlsAcceptor acceptor{loop, tls::Context::for_server(server_files).value()};
  std::unique_ptr<Listener> listener;
  std::unique_ptr<Stream> stream;
  std::string last;

  std::optional<test::RawSocket> peer;
  std::string wire;
  std::string received;
  tls::Session client = tls::Session::connect(
      tls::Context::for_client(authority.issue("robot").files(authority)).value(), "127.0.0.1",
      wire);
};

TEST_F(TlsStream, OffersWhatIsLeftAfterEachResumeAndOnlyThenTheEnd) {
  const auto greeting = greet_beside("one\ntwo\n", true);
  EXPECT_EQ(next_event(), "one");
  EXPECT_EQ(stream->peer().common_name, "robot");
  for (const char* expected : {"two", "end"}) {
    stream->resume();
    EXPECT_EQ(next_event(), expected);
  }
}

TEST_F(TlsStream, IsCongestedUntilThePeerReadsAndSendsAllBeforeItEnds) {
  stream->write("early ");
  const auto greeting = greet_beside("go\n");
  ASSERT_EQ(next_event(), "go");
  greeting.wait();
  const std::string bulk(limits::connection_unsent_bytes_max, 'x');
  stream->write(bulk);
  EXPECT_TRUE(stream->congested());
  auto reading = std::async(std::launch::async, [&] {
    ASSERT_TRUE(client.receive(peer->receive_all(), received, wire));
    peer.reset();
  });
  EXPECT_EQ(next_event(), "writable");
  stream->write(" last");
  stream->finish();
  EXPECT_EQ(next_event(), "closed");
  reading.get();
  EXPECT_TRUE(received == "early " + bulk + " last");
  EXPECT_TRUE(client.peer_ended());
}

TEST_F(TlsStream, ClosesOnBytesThatAreNotTls) {
  const auto greeting = greet_beside("go\n");
  ASSERT_EQ(next_event(), "go");
  stream->resume();
  peer->send("plain text\n");
  EXPECT_EQ(next_event(), "closed");
}

TEST_F(TlsStream, AHandshakeUnderWayMeetsTheNewAuthorities) {
  server_files.authorities.text = test::Certificate("other").pem();
  acceptor.replace(tls::Context::for_server(server_files).value());
  const auto greeting = greet_beside("go\n");
  EXPECT_EQ(next_event(), "closed");
}

}  // namespace
}  // namespace sluice
