#include "net/http/server.h"

#include <fmt/core.h>

#include <utility>

#include "engine/model/syntax.h"
#include "net/http/syntax.h"
#include "net/loop/descriptors.h"

namespace sluice::http {

class Server::Connection final : public Stream::Handler, public Responder {
 public:
  Connection(Server& server, std::unique_ptr<Stream> stream)
      : server_(server), stream_(std::move(stream)), timer_(server.loop_, [this] { on_due(); }) {
    stream_->start(*this);
    timer_.start(options().idle_time_max);
  }

  void refuse(const Refusal& refusal) {
    keep_alive_ = false;
    head_only_ = false;
    respond(options().describe(refusal));
    parser_.reset();
  }

  void finish() {
    if (std::exchange(state_, State::Closing) == State::Closing) return;
    receiving_.set(0);
    stream_->finish();
    timer_.start(options().request_time_max);
  }

  void respond(const Response& response) override {
    if (state_ == State::Closing) return;
    if (response.status >= 400) ++server_.refusals_[response.status];
    write_head(response, "Content-Length: " + std::to_string(response.body.size()) + "\r\n");
    if (!head_only_) stream_->write(response.body);
    complete();
  }

  void begin(std::string_view content_type, Length length) override {
    if (state_ == State::Closing) return;
    endless_ = length == Length::Endless;
    keep_alive_ &= chunks_understood_;
    write_head({.content_type = content_type},
               chunks_understood_ ? "Transfer-Encoding: chunked\r\n" : "");
    if (head_only_ || (endless_ && peer_ended_)) finish();
  }

  void send(std::string_view bytes) override {
    if (state_ == State::Closing || bytes.empty()) return;
    if (chunks_understood_) stream_->write(fmt::format("{:x}\r\n", bytes.size()));
    stream_->write(bytes);
    if (chunks_understood_) stream_->write("\r\n");
    if (stream_->congested() && !timer_.running()) timer_.start(options().idle_time_max);
  }

  bool congested() const override { return state_ == State::Closing || stream_->congested(); }

  void end() override {
    if (state_ == State::Closing) return;
    if (chunks_understood_) stream_->write("0\r\n\r\n");
    complete();
  }

  void end_with_client() override {
    endless_ = true;
    if (peer_ended_) finish();
  }

  void abort() override { finish(); }
  Peer peer() const override { return stream_->peer(); }

 private:
  enum class State : std::uint8_t { Reading, Answering, Closing };

  const ServerOptions& options() const { return server_.options_; }
  http::Handler& handler() {
    if (!handler_) handler_ = options().make_handler(*this);
    return *handler_;
  }
  bool may_read() const { return state_ == State::Reading && !stream_->congested(); }

  // While it answers, it goes on reading until more arrives, so as to see the client leave.
  std::size_t on_data(std::string_view bytes) override {
    std::size_t used = 0;
    while (used < bytes.size() && may_read()) used += read(bytes.substr(used));
    if (used < bytes.size()) stream_->pause();
    const Message& unfinished = parser_.message();
    if (state_ != State::Closing) {
      receiving_.set(unfinished.target.size() + unfinished.headers.size() + unfinished.body.size() +
                     bytes.size() - used);
    }
    return used;
  }

  std::size_t read(std::string_view bytes) {
    using Stage = Parser::Stage;
    const Stage before = parser_.stage();
    const std::size_t used = parser_.feed(bytes);
    const Message& request = parser_.message();
    const bool body_begins = before != Stage::Body && parser_.stage() == Stage::Body;
    if (parser_.stage() == Stage::Complete) {
      serve(request);
    } else if (parser_.stage() == Stage::Refused) {
      refuse(parser_.refusal());
    } else if (const auto refusal = body_begins ? handler().screen(request) : std::nullopt) {
      refuse(*refusal);
    } else if (parser_.stage() != Stage::Idle) {
      if (before == Stage::Idle) timer_.start(options().request_time_max);
      if (body_begins && !request.is_http_1_0 &&
          lower_case(request.header("expect")) == "100-continue") {
        stream_->write("HTTP/1.1 100 Continue\r\n\r\n");
      }
    }
    return used;
  }

  void evict() {
    if (state_ != State::Reading) return finish();
    refuse({429, "the server is receiving too many large requests"});
  }

  void serve(const Message& request) {
    state_ = State::Answering;
    timer_.stop();
    keep_alive_ = request.keep_alive && !request.is_http_1_0;
    chunks_understood_ = !request.is_http_1_0;
    head_only_ = request.method == "HEAD";
    handler().on_request(request);
    parser_.reset();
    receiving_.note_progress();
  }

  void write_head(const Response& response, std::string_view framing) {
    const std::string status = std::to_string(response.status);
    for (const std::string_view piece : std::initializer_list<std::string_view>{
             "HTTP/1.1 ", status, " ", reason_phrase(response.status),
             "\r\nContent-Type: ", response.content_type, "\r\n", framing,
             keep_alive_ ? "" : "Connection: close\r\n", response.headers, "\r\n"}) {
      stream_->write(piece);
    }
  }

  void complete() {
    endless_ = false;
    if (!keep_alive_ || peer_ended_) {
      finish();
      return;
    }
    state_ = State::Reading;
    timer_.start(options().idle_time_max);
    if (may_read()) stream_->resume();
  }

  void on_writable() override {
    if (state_ == State::Reading) {
      stream_->resume();
    } else if (state_ == State::Answering) {
      timer_.stop();
      handler_->on_writable();
    }
  }

  void on_end() override {
    peer_ended_ = true;
    if (state_ != State::Answering || endless_) finish();
    parser_.reset();
  }

  void on_closed() override { server_.remove(*this); }

  void on_due() {
    if (state_ == State::Reading && parser_.stage() != Parser::Stage::Idle) {
      refuse({408, fmt::format("the request did not arrive within {}",
                               format_duration(options().request_time_max))});
    } else {
      server_.remove(*this);
    }
  }

  Server& server_;
  std::unique_ptr<Stream> stream_;
  Timer timer_;
  Parser parser_{Parser::Reads::Requests};
  std::unique_ptr<http::Handler> handler_;
  BufferBudget::Share receiving_{server_.receiving_, [this] { evict(); }};
  State state_ = State::Reading;
  bool peer_ended_ = false;

  // Of the request that is being answered.
  bool keep_alive_ = false;
  bool chunks_understood_ = false;
  bool head_only_ = false;
  bool endless_ = false;
};

Server::Server(Loop& loop, ServerOptions options)
    : loop_(loop), options_(std::move(options)), closing_(loop, [this] {
        connections_.clear();
        std::exchange(on_closed_, {})();
      }) {}

Server::~Server() = default;

Result<Address> Server::listen(const Address& address, const ListenOptions& options) {
  auto listener = Listener::open(
      loop_, address, [this](std::unique_ptr<Stream> stream) { accept(std::move(stream)); },
      options);
  SLUICE_TRY(listener);
  listener_ = std::move(*listener);
  return listener_->address();
}

void Server::accept(std::unique_ptr<Stream> stream) {
  // A refusal holds a connection for a moment too. Past twice the limit there is not even that.
  if (connections_.size() >= 2 * options_.connections_max) return;
  auto owned = std::make_unique<Connection>(*this, std::move(stream));
  Connection* connection = owned.get();
  connections_.emplace(connection, std::move(owned));
  if (connections_.size() > options_.connections_max) {
    connection->refuse({429, "the server has too many connections"});
  } else if (descriptors_left() != Descriptors::Plenty) {
    connection->refuse({429, "the server has too few file descriptors for more connections"});
  }
}

void Server::remove(Connection& connection) {
  connections_.erase(&connection);
  if (on_closed_ && connections_.empty()) closing_.start({});
}

void Server::close(std::function<void()> done) {
  listener_.reset();
  on_closed_ = std::move(done);
  for (const auto& [connection, owned] : connections_) connection->finish();
  closing_.start(connections_.empty() ? Duration{} : options_.closing_time_max);
}

}  // namespace sluice::http
