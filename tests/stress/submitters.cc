#include "tests/stress/submitters.h"

namespace sluice::test {

ExpectedUnits::Write ExpectedUnits::next() {
  if (to_delete_.size() <= units_kept_) return {prefix_ + std::to_string(created_++)};
  Write write{std::move(to_delete_.front()), true};
  to_delete_.pop_front();
  return write;
}

void ExpectedUnits::acknowledge(const Write& write) {
  ++acknowledged_;
  if (write.deletes) {
    units_.erase(write.name);
  } else {
    units_.insert(write.name);
    to_delete_.push_back(write.name);
  }
}

Submitter::Submitter(const Server& server, bool reconnect)
    : client_(must(client::Client::connect(
          {.server = server.address(), .timeout = wait_limit, .reconnect = reconnect}))) {
  followed_ = must(client_.transact(working_queue(cluster_queue("q").cpu(100)))).revision;
  const auto follow = [this](std::span<const client::Event> events) {
    for (const client::Event& event : events) {
      gaps_ += event.revision == next(followed_) ? 0 : 1;
      followed_ = event.revision;
    }
  };
  const auto end = [this, reconnect](const Error& why) {
    watching_ = false;
    if (reconnect) failures["the watch"] = to_string(why);
  };
  client_.watch({.after = followed_}, {.on_events = follow, .on_end = end});
}

void Submitter::fill_pipe() {
  while (sent_ - answered_ < 128) send();
  client_.poll(Duration{});
}

void Submitter::go_on_for(std::size_t answers) {
  for (const std::size_t goal = answered_ + answers; answered_ < goal;) {
    if (answered_ < sent_) client_.poll();
    fill_pipe();
  }
}

void Submitter::finish() {
  poll_until(client_, [&] { return answered_ == sent_ && (!watching_ || followed_ >= newest_); });
  EXPECT_GE(followed_, newest_);
  EXPECT_EQ(gaps_, 0);
}

void Submitter::send() {
  ++sent_;
  const ExpectedUnits::Write write = expected.next();
  const Operation operation = write.deletes ? Operation(unit_key(write.name), op::Delete{})
                                            : create(unit(write.name).cpu(1));
  client_.send(api::Transact{{{operation}}}, [this, write](const Result<api::Receipt>& receipt) {
    ++answered_;
    if (!receipt) {
      failures[write.name] = to_string(receipt.error());
      return;
    }
    expected.acknowledge(write);
    newest_ = std::max(newest_, receipt->revision);
  });
}

std::string http_request_for(const ExpectedUnits::Write& write) {
  if (write.deletes) return http::format_request("DELETE", workloads + "/" + write.name);
  static const std::string pattern = to_string(yaml(workload("name: NAME")));
  std::string body = pattern;
  body.replace(body.find("NAME"), 4, write.name);
  return http::format_request("POST", workloads, "Content-Type: application/json\r\n", body);
}

void HttpSubmitter::fill_pipe() {
  if (!connection_) connection_ = server_.connect();
  std::string requests;
  while (unanswered_.size() < 8) {
    requests += http_request_for(unanswered_.emplace_back(expected.next()));
  }
  must(connection_->send(requests));
}

void HttpSubmitter::go_on_for(std::size_t answers) {
  for (fill_pipe(); answers > 0; --answers, fill_pipe()) {
    if (!take_answer()) throw std::runtime_error("the HTTP connection has ended");
  }
}

// 503 says that nothing was done.
bool HttpSubmitter::take_answer() {
  const Result<http::Message> answer = connection_->receive();
  if (!answer) return false;
  const ExpectedUnits::Write write = std::move(unanswered_.front());
  unanswered_.pop_front();
  if (answer->status == 503) return true;
  EXPECT_EQ(answer->status, write.deletes ? 200 : 201) << answer->body;
  expected.acknowledge(write);
  return true;
}

void HttpSubmitter::read_to_the_end() {
  while (!unanswered_.empty() && take_answer()) {
  }
  connection_.reset();
}

void HttpSubmitter::resolve_doubts() {
  for (const ExpectedUnits::Write& write : std::exchange(unanswered_, {})) {
    const bool exists = server_.get(workloads + "/" + write.name).status == 200;
    if (exists != write.deletes) {
      expected.acknowledge(write);
    } else if (write.deletes) {
      EXPECT_EQ(server_.exchange(http_request_for(write)).status, 200);
      expected.acknowledge(write);
    }
  }
}

Names stored_units(const Server& server) {
  const api::Page all = must(connect_to(server.address()).list({.kind = Kind::Unit}));
  Names names;
  for (const ObjectPtr& object : all.objects) names.insert(object->key().name.str());
  return names;
}

}  // namespace sluice::test
