// Redis: a script for each request, which also admits, and a stream that tells of the admissions.

#include <fmt/core.h>
#include <hiredis/hiredis.h>

#include <utility>

#include "tools/bench/harness/child.h"
#include "tools/bench/harness/port.h"
#include "tools/bench/harness/typical.h"
#include "tools/bench/peers/peer.h"

namespace sluice::bench {
namespace {

// Redis syncs once for each turn of its loop, in which it reads a little from each connection.
constexpr std::size_t redis_writers = 32;

// Units wait in a list for each priority, which costs less than one sorted set. While any quota is
// free no unit waits, so a unit that fits never touches them.
static_assert(typical_priorities == 10, "the finish script names the lists");
constexpr std::string_view submit_script = R"(
  local unit, priority, body = KEYS[1], ARGV[1], ARGV[2]
  if redis.call('EXISTS', unit) == 1 then return redis.error_reply('the unit exists') end
  if redis.call('DECR', 'free') >= 0 then
    redis.call('HSET', unit, 'state', 'admitted', 'priority', priority, 'body', body)
    redis.call('XADD', 'admissions', '*', 'unit', unit)
  else
    redis.call('HSET', unit, 'state', 'pending', 'priority', priority, 'body', body)
    redis.call('RPUSH', 'p' .. priority, unit)
  end
  return 1)";

// Below zero, `free` counts the waiting units.
constexpr std::string_view finish_script = R"(
  local unit = KEYS[1]
  if redis.call('HGET', unit, 'state') ~= 'admitted' then
    return redis.error_reply('the unit is not admitted')
  end
  redis.call('HSET', unit, 'state', 'finished')
  if redis.call('INCR', 'free') <= 0 then
    local next = redis.call('LMPOP', '10', 'p9', 'p8', 'p7', 'p6', 'p5', 'p4', 'p3', 'p2', 'p1',
                            'p0', 'LEFT')[2][1]
    redis.call('HSET', next, 'state', 'admitted')
    redis.call('XADD', 'admissions', '*', 'unit', next)
  end
  return 2)";
constexpr long long submitted_reply = 1;

constexpr std::string_view count_script = R"(
  local count = 0
  for _, unit in ipairs(redis.call('KEYS', '[0-9]*')) do
    if redis.call('HGET', unit, 'state') == 'finished' then count = count + 1 end
  end
  return count)";

using RedisReply = std::unique_ptr<redisReply, decltype([](redisReply* r) { freeReplyObject(r); })>;

std::string_view text_of(const redisReply& reply) { return {reply.str, reply.len}; }

// Its writes block, which is safe because Redis never stops reading.
class RedisConnection {
 public:
  explicit RedisConnection(int port) : context_(redisConnect("127.0.0.1", port)) {}

  int descriptor() const { return context_->fd; }

  void queue(std::initializer_list<std::string_view> words) {
    std::string command = fmt::format("*{}\r\n", words.size());
    for (const std::string_view word : words) {
      command.append("$").append(std::to_string(word.size())).append("\r\n");
      command.append(word).append("\r\n");
    }
    redisAppendFormattedCommand(context_.get(), command.data(), command.size());
  }

  Result<> flush() {
    for (int done = 0; done == 0;) SLUICE_TRY(check(redisBufferWrite(context_.get(), &done)));
    return {};
  }

  Result<> receive() { return check(redisBufferRead(context_.get())); }

  // Null if no whole reply has been received.
  Result<RedisReply> next() { return take(redisGetReplyFromReader); }

  Result<RedisReply> call(std::initializer_list<std::string_view> words) {
    if (context_->err == 0) queue(words);
    return take(redisGetReply);
  }

 private:
  Result<> check(int status) const {
    if (status == REDIS_OK) return {};
    return fail(Code::Unavailable, context_->errstr);
  }

  Result<RedisReply> take(int (*get)(redisContext*, void**)) {
    void* taken = nullptr;
    SLUICE_TRY(check(get(context_.get(), &taken)));
    RedisReply reply(static_cast<redisReply*>(taken));
    if (reply && reply->type == REDIS_REPLY_ERROR) return fail(Code::Invalid, reply->str);
    return reply;
  }

  std::unique_ptr<redisContext, decltype([](redisContext* c) { redisFree(c); })> context_;
};

class Redis final : public Peer {
 public:
  Result<> start(const PeerSetup& setup) {
    const auto port = free_port();
    SLUICE_TRY(port);
    // No snapshot and no rewrite of the log, which would only cost it time.
    auto child = Child::start(
        {{setup.programs + "/usr/bin/redis-server", "--bind", "127.0.0.1", "--port",
          std::to_string(*port), "--dir", setup.directory, "--appendonly", "yes", "--appendfsync",
          "always", "--save", "", "--auto-aof-rewrite-percentage", "0", "--latency-tracking", "no"},
         setup.directory + "/log"});
    SLUICE_TRY(child);
    child_ = *std::move(child);
    SLUICE_TRY(child_->await([&] { return RedisConnection(*port).call({"PING"}).has_value(); }));

    while (connections_.size() <= redis_writers) {
      SLUICE_TRY(connections_.emplace_back(*port).call({"PING"}));
      sockets_.push_back({connections_.back().descriptor(), POLLIN, 0});
    }
    SLUICE_TRY(writer().call({"SET", "free", std::to_string(setup.quota)}));
    SLUICE_TRY(ask({"SCRIPT", "LOAD", submit_script}, submit_hash_));
    SLUICE_TRY(ask({"SCRIPT", "LOAD", finish_script}, finish_hash_));
    SLUICE_TRY(ask({"EVAL", "return redis.REDIS_VERSION", "0"}, version_));
    read_stream_after("0");
    return {};
  }

  void submit(std::size_t index) override {
    writer().queue({"EVALSHA", submit_hash_, "1", std::to_string(index),
                    std::to_string(typical_priority(index)), unit_body(index)});
  }

  void finish(std::size_t index) override {
    writer().queue({"EVALSHA", finish_hash_, "1", std::to_string(index)});
  }

  Result<> exchange(PeerReplies& replies) override {
    for (RedisConnection& connection : connections_) SLUICE_TRY(connection.flush());
    SLUICE_TRY(await_any(sockets_));
    for (std::size_t at = 0; at < connections_.size(); ++at) {
      if (sockets_[at].revents != 0) SLUICE_TRY(read(connections_[at], replies));
    }
    return {};
  }

  Result<std::size_t> count_finished() override {
    const auto count = writer().call({"EVAL", count_script, "0"});
    SLUICE_TRY(count);
    return (*count)->integer;
  }

  std::string version() const override { return version_; }

 private:
  // Requests go out in runs, so that a few of them do not take a system call each.
  RedisConnection& writer() {
    constexpr std::size_t run = 32;
    return connections_[requests_++ / run % redis_writers];
  }

  Result<> ask(std::initializer_list<std::string_view> words, std::string& answer) {
    return writer().call(words).map([&](const RedisReply& reply) { answer = text_of(*reply); });
  }

  void read_stream_after(std::string_view id) {
    connections_.back().queue({"XREAD", "BLOCK", "0", "STREAMS", "admissions", id});
  }

  Result<> read(RedisConnection& connection, PeerReplies& replies) {
    SLUICE_TRY(connection.receive());
    while (true) {
      const auto reply = connection.next();
      SLUICE_TRY(reply);
      if (!*reply) return {};
      if ((*reply)->type == REDIS_REPLY_INTEGER) {
        ++((*reply)->integer == submitted_reply ? replies.submits : replies.finishes);
        continue;
      }
      // [[stream, [[id, [field, unit]], ...]]]
      const redisReply& list = *(*reply)->element[0]->element[1];
      const std::span<redisReply* const> entries(list.element, list.elements);
      for (const redisReply* entry : entries) {
        replies.admitted.push_back(leading_number(text_of(*entry->element[1]->element[1])));
      }
      read_stream_after(text_of(*entries.back()->element[0]));
    }
  }

  std::unique_ptr<Child> child_;
  std::vector<RedisConnection> connections_;  // The subscriber's is the last.
  std::vector<pollfd> sockets_;
  std::size_t requests_ = 0;
  std::string submit_hash_;
  std::string finish_hash_;
  std::string version_;
};

}  // namespace

Result<std::unique_ptr<Peer>> start_redis(const PeerSetup& setup) {
  auto redis = std::make_unique<Redis>();
  SLUICE_TRY(redis->start(setup));
  return redis;
}

}  // namespace sluice::bench
