#include "net/http/server.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <future>
#include <thread>

#include "net/http/client.h"

namespace sluice::http {
namespace {

using namespace std::chrono_literals;

// /later answers in another turn, /flood streams without end, and anything else is echoed.
class EchoHandler : public Handler {
 public:
  EchoHandler(Loop& loop, Responder& responder, std::promise<std::size_t>& flood_ended)
      : responder_(responder),
        flood_ended_(flood_ended),
        later_(loop, [this] { responder_.respond({.body = "later"}); }) {}
  ~EchoHandler() override {
    if (flooded_ > 0) flood_ended_.set_value(flooded_);
  }

  void on_request(const Message& request) override {
    if (request.target == "/later") {
      later_.start(1ms);
    } else if (request.target == "/flood") {
      responder_.begin("text/plain", Responder::Length::Endless);
      on_writable();
    } else {
      responder_.respond({.body = request.target + request.body});
    }
  }

  void on_writable() override {
    const std::string line = std::string(limits::kib - 1, 'x') + '\n';
    for (; !responder_.congested(); flooded_ += line.size()) responder_.send(line);
  }

 private:
  Responder& responder_;
  std::promise<std::size_t>& flood_ended_;
  Timer later_;
  std::size_t flooded_ = 0;
};

class HttpServer : public testing::Test {
 protected:
  void start(ServerOptions options = {}) {
    options.make_handler = [this](Responder& responder) {
      return std::make_unique<EchoHandler>(loop_, responder, flood_ended);
    };
    options.describe = [](const Refusal& why) { return Response{why.status, why.reason}; };
    options.closing_time_max = 50ms;
    server_.emplace(loop_, options);
    address_ = server_->listen({.host = "127.0.0.1"}).value();
    thread_ = std::thread([this] { loop_.run(); });
  }

  void TearDown() override {
    loop_.post([this] { server_->close([this] { loop_.stop(); }); });
    thread_.join();
  }

  std::unique_ptr<Client> connect() { return Client::connect(address_, 60s).value(); }
  static bool is_closed(Client& client) {
    const auto next = client.receive();
    return !next && next.error().code == Code::Unavailable;
  }

  std::promise<std::size_t> flood_ended;

 private:
  Loop loop_;
  std::optional<Server> server_;
  Address address_;
  std::thread thread_;
};

TEST_F(HttpServer, AnswersPipelinedRequestsInOrderEvenAfterTheClientStopsSending) {
  start();
  const auto client = connect();
  ASSERT_TRUE(client->send(format_request("GET", "/later") + format_request("PUT", "/a", "", "b") +
                           format_request("GET", "/later")));
  shutdown(client->descriptor(), SHUT_WR);
  for (const char* body : {"later", "/ab", "later"}) EXPECT_EQ(client->receive()->body, body);
  EXPECT_TRUE(is_closed(*client));
}

TEST_F(HttpServer, InvitesTheBodyAndIgnoresUpgrades) {
  start();
  const auto client = connect();
  EXPECT_EQ(
      client->call("PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n")->status,
      100);
  EXPECT_EQ(client->call("x")->body, "/x");
  EXPECT_EQ(
      client->call(format_request("GET", "/u", "Connection: Upgrade\r\nUpgrade: h2c\r\n"))->body,
      "/u");
  EXPECT_EQ(client->call("GET /old HTTP/1.0\r\n\r\n")->body, "/old");
  EXPECT_TRUE(is_closed(*client));
}

TEST_F(HttpServer, RefusesAnOversizedBodyWhileItIsStillBeingSent) {
  start();
  const auto client = connect();
  const std::string body(limits::request_bytes_max + 1, 'a');
  EXPECT_EQ(client->call(format_request("PUT", "/", "", body))->status, 413);
  EXPECT_TRUE(is_closed(*client));
  EXPECT_EQ(connect()->call(format_request("GET", "/next"))->body, "/next");
}

TEST_F(HttpServer, EndsARequestThatNeverCompletes) {
  start({.request_time_max = 20ms});
  for (const char* part : {"GET / HT", "PUT / HTTP/1.1\r\nContent-Length: 2\r\n\r\na"}) {
    EXPECT_EQ(connect()->call(part)->status, 408);
  }
}

TEST_F(HttpServer, ClosesAnIdleConnection) {
  start({.idle_time_max = 20ms});
  EXPECT_TRUE(is_closed(*connect()));
}

TEST_F(HttpServer, AnEmptyLineAfterARequestBeginsNoOther) {
  start({.request_time_max = 20ms, .idle_time_max = 2s});
  const auto client = connect();
  EXPECT_EQ(client->call(format_request("PUT", "/a", "", "b") + "\r\n")->body, "/ab");
  EXPECT_TRUE(is_closed(*client));
}

TEST_F(HttpServer, BoundsConnectionsAndUnfinishedBodies) {
  start({.connections_max = 1, .receiving_bytes_max = 4});
  const auto first = connect();
  EXPECT_EQ(connect()->receive()->status, 429);
  EXPECT_EQ(first->call("PUT / HTTP/1.1\r\nContent-Length: 9\r\n\r\n12345")->status, 429);
}

TEST_F(HttpServer, StreamsAsFastAsTheClientReadsAndStopsWhenItLeaves) {
  start();
  auto client = connect();
  ASSERT_TRUE(client->send(format_request("GET", "/flood")));
  const std::size_t lines = 4 * limits::connection_unsent_bytes_max / limits::kib;
  for (std::size_t line = 0; line < lines; ++line) ASSERT_TRUE(client->receive_line().value());
  client.reset();
  EXPECT_LT(flood_ended.get_future().get(), 64 * limits::mib);
}

TEST_F(HttpServer, DropsAClientThatStopsReading) {
  start({.idle_time_max = 1s});
  const auto client = connect();
  ASSERT_TRUE(client->send(format_request("GET", "/flood")));
  EXPECT_LT(flood_ended.get_future().get(), 32 * limits::mib);
}

}  // namespace
}  // namespace sluice::http
