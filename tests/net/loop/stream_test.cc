#include "net/loop/stream.h"

#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <future>

#include "engine/model/limits.h"
#include "net/loop/buffer_budget.h"
#include "tests/support/sockets.h"

namespace sluice {
namespace {

using testing::HasSubstr;

// One accepted stream and its peer. The handler takes whole lines.
class StreamTest : public testing::TestWithParam<bool>, public Stream::Handler {
 public:
  void SetUp() override {
    const Address address =
        GetParam() ? Address{.host = "127.0.0.1"} : Address{.path = directory / "s"};
    listener = Listener::open(loop, address, [this](std::unique_ptr<Stream> accepted) {
                 stream = std::move(accepted);
                 stream->start(*this);
                 loop.stop();
               }).value();
    peer.emplace(to_string(listener->address()));
    loop.run();
  }

  std::size_t on_data(std::string_view bytes) override {
    offered = bytes;
    if (pause_on_data) stream->pause();
    loop.stop();
    return bytes.find('\n') + 1;
  }
  void on_end() override { note("end"); }
  void on_writable() override { note("writable"); }
  void on_closed() override {
    stream.reset();
    note("closed");
  }

  void note(const std::string& what) {
    heard.push_back(what);
    loop.stop();
  }

  test::TemporaryDirectory directory;
  Loop loop;
  std::unique_ptr<Listener> listener;
  std::unique_ptr<Stream> stream;
  std::optional<test::RawSocket> peer;
  std::string offered;
  std::vector<std::string> heard;
  bool pause_on_data = false;
};

INSTANTIATE_TEST_SUITE_P(UnixAndTcp, StreamTest, testing::Bool());

TEST_P(StreamTest, OffersUnusedBytesAgainWithWhatFollows) {
  peer->send("one\ntw");
  loop.run();
  peer->send("o\n");
  loop.run();
  EXPECT_EQ(offered, "two\n");
}

TEST_P(StreamTest, OffersUnusedBytesAgainAfterAPauseAndOnlyThenTheEnd) {
  pause_on_data = true;
  peer->send("one\ntwo\n");
  shutdown(peer->descriptor(), SHUT_WR);
  loop.run();
  stream->resume();
  loop.run();
  EXPECT_EQ(offered, "two\n");
  EXPECT_TRUE(heard.empty());
  stream->resume();
  loop.run();
  EXPECT_THAT(heard, testing::ElementsAre("end"));
}

TEST_P(StreamTest, AnEndThatArrivesInTheTurnOfAResumeDoesNotOvertakeUnusedBytes) {
  pause_on_data = true;
  peer->send("one\ntwo\n");
  loop.run();
  loop.post([this] { loop.stop(); });  // A turn without input, so that the resume is seen first.
  loop.run();
  loop.post([this] { stream->resume(); });
  shutdown(peer->descriptor(), SHUT_WR);
  loop.run();
  EXPECT_EQ(offered, "two\n");
  EXPECT_TRUE(heard.empty());
  stream->resume();
  loop.run();
  EXPECT_THAT(heard, testing::ElementsAre("end"));
}

TEST_P(StreamTest, AFloodIsReadOverSeveralTurnsAndToItsEnd) {
  const std::string flood(100'000, 'x');
  peer->send(flood);
  peer.reset();
  loop.run();
  EXPECT_LT(offered.size(), flood.size());
  while (heard.empty()) loop.run();
  EXPECT_TRUE(offered == flood);
}

TEST_P(StreamTest, WritesOfOneTurnLeaveTogetherAtItsEnd) {
  stream->write("a");
  loop.defer([this] {
    stream->write("b");
    EXPECT_EQ(stream->unsent(), 2);
    loop.stop();
  });
  loop.run();
  EXPECT_EQ(peer->receive(), "ab");
}

TEST_P(StreamTest, IsCongestedUntilThePeerReadsAndLosesNothingAtTheFinish) {
  std::string written;
  for (int i = 0; !stream->congested(); ++i) {
    const std::string piece(1000, static_cast<char>(i));
    stream->write(piece);
    written += piece;
  }
  EXPECT_GE(written.size(), limits::connection_unsent_bytes_max);

  auto received = std::async(std::launch::async, [this] {
    std::string all = peer->receive_all();
    peer.reset();
    return all;
  });
  loop.run();
  stream->write(written);
  stream->finish();
  loop.run();
  EXPECT_THAT(heard, testing::ElementsAre("writable", "closed"));
  EXPECT_TRUE(received.get() == written + written);
}

TEST_P(StreamTest, WritingToAPeerThatHasGoneClosesIt) {
  peer.reset();
  stream->pause();
  stream->write(std::string(16 * limits::mib, 'x'));
  loop.run();
  EXPECT_THAT(heard, testing::ElementsAre("closed"));
}

TEST_P(StreamTest, WhenTooMuchIsUnsentInAllItIsAllowedLessAndAtLastAStreamBreaks) {
  const std::string large(limits::unsent_bytes_max / 2, 'x');
  stream->write(large);
  const std::unique_ptr<Stream> first = std::move(stream);
  const test::RawSocket second_peer(to_string(listener->address()));
  loop.run();
  stream->write(large.substr(0, 64 * limits::kib));
  EXPECT_TRUE(stream->congested());

  stream->write(large);
  const std::unique_ptr<Stream> second = std::move(stream);
  const test::RawSocket third_peer(to_string(listener->address()));
  loop.run();
  stream->write(large);
  EXPECT_THAT(heard, testing::IsEmpty());
  loop.run();
  EXPECT_THAT(heard, testing::ElementsAre("closed"));
}

TEST_P(StreamTest, APeerThatHasReadMuchIsAllowedMoreUntilRoomRunsShort) {
  const std::string piece(64 * limits::kib, 'x');
  constexpr std::size_t pieces = 128;
  for (std::size_t count = 0; count < pieces; ++count) stream->write(piece);
  auto reading = std::async(std::launch::async, [&] {
    for (std::size_t got = 0; got < pieces * piece.size();) got += peer->receive().size();
    loop.post([this] { note("read"); });
  });
  while (std::ranges::count(heard, "read") == 0) loop.run();

  const std::unique_ptr<Stream> reader = std::move(stream);
  const test::RawSocket stuck(to_string(listener->address()));
  while (!stream) loop.run();
  const std::unique_ptr<Stream> first = std::move(stream);
  const test::RawSocket also_stuck(to_string(listener->address()));
  while (!stream) loop.run();

  const std::string large(limits::unsent_bytes_max / 8 * 3, 'x');
  first->write(large);
  reader->write(piece);
  EXPECT_FALSE(reader->congested());
  stream->write(large);
  reader->write("x");
  EXPECT_TRUE(reader->congested());
}

TEST_P(StreamTest, ASecondListenerIsRefusedAndLeavesTheFirstAlone) {
  const auto second = Listener::open(loop, listener->address(), {});
  EXPECT_THAT(second.error().message, HasSubstr("it is in use"));
  EXPECT_NO_THROW(test::RawSocket{to_string(listener->address())});
}

TEST(Listener, ReplacesAStaleSocketButNoOtherFile) {
  const test::TemporaryDirectory directory;
  Loop loop;
  const Address stale{.path = directory / "stale"};
  ASSERT_EQ(mknod(stale.path.c_str(), S_IFSOCK | 0777, 0), 0);
  auto listener = Listener::open(loop, stale, {}).value();
  struct stat found {};
  stat(stale.path.c_str(), &found);
  EXPECT_EQ(found.st_mode & 0777, 0600);
  listener.reset();
  EXPECT_NE(access(stale.path.c_str(), F_OK), 0);

  const std::string notes = directory.write("notes", "precious");
  EXPECT_FALSE(Listener::open(loop, {.path = notes}, {}));
  EXPECT_EQ(test::read_file(notes), "precious");
  EXPECT_THAT(Listener::open(loop, {.path = directory / "no/such"}, {}).error().message,
              HasSubstr("its directory is missing"));
}

}  // namespace
}  // namespace sluice
