#include "net/http/syntax.h"

#include <gmock/gmock.h>

namespace sluice::http {
namespace {

TEST(Target, DecodesPathAndQuery) {
  const auto target = parse_target("/a//b%2Fc+d/?s=x+in+%28a%29&flag&s=second&e=1=2");
  ASSERT_TRUE(target);
  EXPECT_THAT(target->path, testing::ElementsAre("a", "b/c+d"));
  EXPECT_EQ(target->parameter("s"), "x in (a)");
  EXPECT_EQ(target->parameter("e"), "1=2");
  EXPECT_EQ(target->parameter("absent"), "");
}

TEST(Target, RefusesBrokenOnes) {
  for (const char* text : {"", "*", "a/b", "/%", "/%4", "/%4g", "/%-1", "/?a=%zz", "/?%=1"}) {
    EXPECT_FALSE(parse_target(text)) << text;
  }
}

TEST(MediaType, HasParametersInAnyOrder) {
  const MediaType type = parse_media_type(" Application/JSON ; v=v1; as=Table");
  EXPECT_EQ(type.name, "application/json");
  EXPECT_EQ(type.parameter("as"), "Table");
  EXPECT_EQ(type.parameter("g"), "");
}

}  // namespace
}  // namespace sluice::http
