#include "tools/gate/controller/recorder.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "tests/support/process.h"
#include "tests/tools/gate/cluster/scripted_api.h"

namespace sluice::gate {
namespace {

using codec::Json;

JobEvent event_on(const char* uid, const char* reason) {
  return {Json::object({{"uid", Json::string(uid)}, {"namespace", Json::string("team")}}), false,
          reason, "because"};
}

TEST(Recorder, LeavesOutWhatAnObjectGotLastTimeEvenBeforeARestart) {
  const test::ScriptedApi api([](const http::Message&) {
    return http::Response{
        200,
        R"({"items":[{"involvedObject":{"uid":"old"},"reason":"Waits","message":"because"}]})"};
  });
  Recorder recorder(api.connection());
  for (const char* uid : {"old", "new", "new"}) recorder.record({event_on(uid, "Waits")});
  recorder.record({event_on("old", "Started")});
  recorder.record({event_on("old", "Waits")});
  recorder.flush(test::wait_limit);

  std::vector<std::string> written;
  for (const http::Message& request : api.requests()) {
    if (request.method != "POST") continue;
    const Json event = codec::parse_json(request.body).value();
    written.push_back(event["involvedObject"]["uid"].text().str() + ' ' +
                      event["reason"].text().str());
  }
  EXPECT_THAT(written, testing::ElementsAre("new Waits", "old Started", "old Waits"));
}

TEST(Recorder, DropsRoutineEventsFirstWhenManyWait) {
  const test::ScriptedApi api(test::in_turn({}));
  Recorder recorder(api.connection());
  for (int i = 0; i < 100; ++i) recorder.record({event_on(std::to_string(i).c_str(), "Waits")});
  EXPECT_EQ(recorder.dropped(), 0);
  JobEvent routine = event_on("last", "CreatedWorkload");
  routine.is_routine = true;
  recorder.record({routine});
  EXPECT_EQ(recorder.dropped(), 1);
}

TEST(Recorder, OutlastsAnOutageAndPassesOverARefusal) {
  const test::ScriptedApi api(test::in_turn({{200, "{}"}, {403}, {503}, {201, "{}"}}));
  Recorder recorder(api.connection());
  recorder.record({event_on("refused", "Waits"), event_on("late", "Waits")});
  recorder.flush(test::wait_limit);
  EXPECT_EQ(recorder.dropped(), 1);
  EXPECT_EQ(recorder.written(), 1);
}

}  // namespace
}  // namespace sluice::gate
