// PostgreSQL: prepared statements in pipelines, and a function that admits and notifies.
//
// Only that function locks the quota. If each submit and finish did, as it must to admit in the
// same transaction, no two of them could share a sync.

#include <fmt/core.h>
#include <libpq-fe.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>
#include <fstream>
#include <random>
#include <utility>

#include "tools/bench/harness/child.h"
#include "tools/bench/harness/port.h"
#include "tools/bench/harness/typical.h"
#include "tools/bench/peers/peer.h"

namespace sluice::bench {
namespace {

// A connection has one commit under way at a time, so this bounds how many share a sync.
constexpr std::size_t postgresql_writers = 32;

// A unit is pending, admitted or finished. A notification holds less than 8000 bytes, which bounds
// what one call admits.
constexpr const char* schema_sql = R"(
  CREATE TABLE quota (units int NOT NULL);
  CREATE TABLE units (id bigint PRIMARY KEY, priority int NOT NULL, state "char" NOT NULL,
                      body bytea NOT NULL);
  CREATE INDEX ON units (priority DESC, id) WHERE state = 'p';
  CREATE INDEX ON units (state) WHERE state = 'a';

  CREATE FUNCTION admit() RETURNS int LANGUAGE plpgsql AS $$
  DECLARE
    room int;
    chosen bigint[];
  BEGIN
    SELECT units INTO room FROM quota FOR UPDATE;
    SELECT room - count(*) INTO room FROM units WHERE state = 'a';
    chosen := ARRAY(SELECT id FROM units WHERE state = 'p' ORDER BY priority DESC, id
                    LIMIT least(room, 700) FOR UPDATE SKIP LOCKED);
    IF cardinality(chosen) > 0 THEN
      UPDATE units SET state = 'a' WHERE id = ANY(chosen);
      PERFORM pg_notify('admissions', array_to_string(chosen, ' '));
    END IF;
    RETURN cardinality(chosen);
  END $$;)";

// With "state = 'a'", the planner would find the unit through the index of all that are admitted.
constexpr const char* statements_sql = R"(
  PREPARE submit (bigint, int, bytea) AS INSERT INTO units VALUES ($1, $2, 'p', $3);
  PREPARE finish (bigint) AS
    UPDATE units SET state = 'f' WHERE id = $1 AND state NOT IN ('p', 'f');)";

using SqlResult = std::unique_ptr<PGresult, decltype([](PGresult* r) { PQclear(r); })>;
using SqlConnection = std::unique_ptr<PGconn, decltype([](PGconn* c) { PQfinish(c); })>;

tl::unexpected<Error> sql_failure(std::string_view message) {
  return fail(Code::Unavailable, std::string(message.substr(0, message.find('\n'))));
}

Result<> check_sql(const SqlResult& result, PGconn* connection) {
  const ExecStatusType status = PQresultStatus(result.get());
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return {};
  return sql_failure(PQerrorMessage(connection));
}

Result<SqlResult> execute(const SqlConnection& connection, const std::string& sql) {
  SqlResult result(PQexec(connection.get(), sql.c_str()));
  SLUICE_TRY(check_sql(result, connection.get()));
  return result;
}

// Debian keeps each version in a folder of its own.
std::string postgresql_programs(const std::string& root) {
  std::string newest = root + "/usr/lib/postgresql";
  std::error_code missing;
  for (const auto& version : std::filesystem::directory_iterator(newest, missing)) {
    newest = std::max(newest, version.path().string());
  }
  return newest + "/bin";
}

// PostgreSQL refuses to run as root.
Result<std::optional<Child::User>> hand_over(const std::string& directory) {
  if (geteuid() != 0) return std::nullopt;
  const passwd* nobody = getpwnam("nobody");
  if (nobody == nullptr || chown(directory.c_str(), nobody->pw_uid, nobody->pw_gid) != 0) {
    return fail(Code::Io, "cannot give " + directory + " to the user nobody");
  }
  return Child::User{nobody->pw_uid, nobody->pw_gid};
}

class PostgreSql final : public Peer {
 public:
  Result<> start(const PeerSetup& setup) {
    const auto address = launch(setup);
    SLUICE_TRY(address);
    while (connections_.size() < postgresql_writers + 2) {
      PGconn* const connection = connections_.emplace_back(PQconnectdb(address->c_str())).get();
      if (PQstatus(connection) != CONNECTION_OK) return sql_failure(PQerrorMessage(connection));
      // Or each connection would print a warning when the run is interrupted.
      PQsetNoticeProcessor(
          connection, [](void*, const char*) {}, nullptr);
      sockets_.push_back({PQsocket(connection), POLLIN, 0});
    }
    SLUICE_TRY(execute(admitter(), schema_sql));
    SLUICE_TRY(execute(admitter(), fmt::format("INSERT INTO quota VALUES ({})", setup.quota)));
    SLUICE_TRY(execute(subscriber(), "LISTEN admissions"));
    for (std::size_t at = 0; at < postgresql_writers; ++at) {
      SLUICE_TRY(execute(connections_[at], statements_sql));
      PQenterPipelineMode(connections_[at].get());
    }
    return {};
  }

  void submit(std::size_t index) override {
    send("submit",
         {std::to_string(index), std::to_string(typical_priority(index)), unit_body(index)},
         &PeerReplies::submits);
  }

  void finish(std::size_t index) override {
    send("finish", {std::to_string(index)}, &PeerReplies::finishes);
  }

  Result<> exchange(PeerReplies& replies) override {
    SLUICE_TRY(sending_);
    if (!admitting_ && std::exchange(may_admit_, false)) {
      admitting_ = true;
      if (PQsendQuery(admitter().get(), "SELECT admit()") == 0) {
        return sql_failure(PQerrorMessage(admitter().get()));
      }
    }
    SLUICE_TRY(await_any(sockets_));
    for (std::size_t at = 0; at < connections_.size(); ++at) {
      PGconn* const connection = connections_[at].get();
      if (sockets_[at].revents == 0) continue;
      if (PQconsumeInput(connection) == 0) return sql_failure(PQerrorMessage(connection));
      if (at < postgresql_writers) SLUICE_TRY(read_answers(at, replies));
    }
    read_notifications(replies);
    return read_admitter();
  }

  Result<std::size_t> count_finished() override {
    const auto count = execute(subscriber(), "SELECT count(*) FROM units WHERE state = 'f'");
    SLUICE_TRY(count);
    return leading_number(PQgetvalue(count->get(), 0, 0));
  }

  std::string version() const override {
    const int number = PQserverVersion(connections_.front().get());
    return fmt::format("{}.{}", number / 10'000, number % 10'000);
  }

 private:
  using Counter = std::size_t PeerReplies::*;

  const SqlConnection& admitter() const { return connections_[postgresql_writers]; }
  const SqlConnection& subscriber() const { return connections_.back(); }

  // Returns the connection string. The password keeps the machine's other users out.
  Result<std::string> launch(const PeerSetup& setup) {
    const std::string programs = postgresql_programs(setup.programs);
    const std::string data = setup.directory + "/data";
    const std::string log = setup.directory + "/log";
    std::random_device random;
    const std::string password = fmt::format("{:x}{:x}{:x}", random(), random(), random());
    const std::string password_file = setup.directory + "/password";
    std::ofstream(password_file) << password;
    SLUICE_TRY(hand_over(password_file));
    const auto user = hand_over(setup.directory);
    SLUICE_TRY(user);
    SLUICE_TRY(
        Child::run({{programs + "/initdb", "--pgdata", data, "--username=bench", "--auth=password",
                     "--pwfile", password_file, "--no-locale", "--no-sync"},
                    log,
                    SIGTERM,
                    *user}));

    const auto port = free_port();
    SLUICE_TRY(port);
    // The planner is kept from scanning tables that were empty when it last looked.
    auto child = Child::start({{programs + "/postgres",
                                "-D",
                                data,
                                "-h",
                                "127.0.0.1",
                                "-p",
                                std::to_string(*port),
                                "--unix_socket_directories=",
                                "--fsync=on",
                                "--synchronous_commit=on",
                                "--shared_buffers=512MB",
                                "--wal_buffers=64MB",
                                "--max_wal_size=8GB",
                                "--wal_level=minimal",
                                "--max_wal_senders=0",
                                "--autovacuum=off",
                                "--jit=off",
                                "--track_activities=off",
                                "--update_process_title=off",
                                "--enable_seqscan=off",
                                "--enable_bitmapscan=off",
                                "--plan_cache_mode=force_generic_plan"},
                               log,
                               SIGQUIT,
                               *user});
    SLUICE_TRY(child);
    child_ = *std::move(child);
    const std::string address = fmt::format(
        "hostaddr=127.0.0.1 port={} user=bench password={} dbname=postgres sslmode=disable "
        "gssencmode=disable",
        *port, password);
    SLUICE_TRY(child_->await([&] { return PQping(address.c_str()) == PQPING_OK; }));
    return address;
  }

  // The sync ends the transaction. The third parameter, if there is one, is binary.
  void send(const char* statement, std::initializer_list<std::string> parameters, Counter counter) {
    std::array<const char*, 3> values{};
    std::array<int, 3> lengths{};
    constexpr std::array formats{0, 0, 1};
    std::ranges::transform(parameters, values.begin(), &std::string::c_str);
    std::ranges::transform(parameters, lengths.begin(),
                           [](const std::string& value) { return static_cast<int>(value.size()); });
    const std::size_t at = requests_++ % postgresql_writers;
    PGconn* const connection = connections_[at].get();
    if (PQsendQueryPrepared(connection, statement, static_cast<int>(parameters.size()),
                            values.data(), lengths.data(), formats.data(), 0) == 0 ||
        PQpipelineSync(connection) == 0) {
      sending_ = sql_failure(PQerrorMessage(connection));
    }
    unanswered_[at].push_back(counter);
  }

  // A statement's result comes before its commit, so it is the sync that counts.
  Result<> read_answers(std::size_t at, PeerReplies& replies) {
    PGconn* const connection = connections_[at].get();
    while (!unanswered_[at].empty() && PQisBusy(connection) == 0) {
      const SqlResult result(PQgetResult(connection));
      if (!result) continue;
      if (PQresultStatus(result.get()) == PGRES_PIPELINE_SYNC) {
        ++(replies.*unanswered_[at].front());
        unanswered_[at].pop_front();
        may_admit_ = true;
        continue;
      }
      SLUICE_TRY(check_sql(result, connection));
      if (leading_number(PQcmdTuples(result.get())) != 1) {
        return fail(Code::Conflict, "the unit is not admitted");
      }
    }
    return {};
  }

  Result<> read_admitter() {
    while (admitting_ && PQisBusy(admitter().get()) == 0) {
      const SqlResult result(PQgetResult(admitter().get()));
      admitting_ = result != nullptr;
      if (!result) break;
      SLUICE_TRY(check_sql(result, admitter().get()));
      if (leading_number(PQgetvalue(result.get(), 0, 0)) > 0) may_admit_ = true;
    }
    return {};
  }

  void read_notifications(PeerReplies& replies) {
    while (PGnotify* const notice = PQnotifies(subscriber().get())) {
      const std::string_view units = notice->extra;
      for (std::size_t at = 0; at < units.size();
           at = std::min(units.find(' ', at), units.size()) + 1) {
        replies.admitted.push_back(leading_number(units.substr(at)));
      }
      PQfreemem(notice);
    }
  }

  std::unique_ptr<Child> child_;
  std::vector<SqlConnection> connections_;  // The writers, the admitter and the subscriber.
  std::vector<pollfd> sockets_;
  std::array<std::deque<Counter>, postgresql_writers> unanswered_;
  std::size_t requests_ = 0;
  Result<> sending_;
  bool admitting_ = false;
  bool may_admit_ = false;  // Something has changed since admit() was last called.
};

}  // namespace

Result<std::unique_ptr<Peer>> start_postgresql(const PeerSetup& setup) {
  auto postgresql = std::make_unique<PostgreSql>();
  SLUICE_TRY(postgresql->start(setup));
  return postgresql;
}

}  // namespace sluice::bench
