#include "net/http/parser.h"

#include <gtest/gtest.h>

#include "engine/model/limits.h"

namespace sluice::http {
namespace {

const std::string chunked_head = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
const std::string upgrade = "Connection: upgrade\r\nUpgrade: h2c\r\n";

TEST(Parser, ReadsARequestInPiecesOfAnySize) {
  const std::string request =
      "POST /a?b HTTP/1.1\r\nEmpty:\r\nX-Name:  a:b \r\nTransfer-Encoding: chunked\r\n\r\n"
      "3;ext=1\r\nabc\r\n2\r\nde\r\n0\r\nOrigin: trailer\r\n\r\n";
  const std::string input = request + "GET /next";
  Parser parser(Parser::Reads::Requests);
  for (std::size_t size = 1; size <= input.size(); ++size) {
    std::size_t used = 0;
    while (parser.stage() < Parser::Stage::Complete) used += parser.feed(input.substr(used, size));
    const Message& message = parser.message();
    ASSERT_EQ(used, request.size());
    ASSERT_EQ(std::string(message.method) + message.target + message.body, "POST/a?babcde");
    ASSERT_EQ(message.header("x-name"), "a:b");
    ASSERT_EQ(message.header("origin"), "");
    parser.reset();
  }
}

TEST(Parser, RefusesWhatIsBrokenOrTooLarge) {
  const std::string big(limits::request_bytes_max, 'a');
  const std::pair<std::string, int> cases[] = {
      {"\x16\x03\x01 a TLS greeting", 400},
      {"GET / HTTP/1.1\r\nName : value\r\n\r\n", 400},
      {"POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", 400},
      {"POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", 400},
      {"POST / HTTP/1.1\r\n" + upgrade + "Transfer-Encoding: gzip\r\n\r\n", 400},
      {chunked_head + "1\r\naJUNK0\r\n\r\n", 400},
      {"GET / HTTP/2.0\r\n\r\n", 505},
      {"GET /" + big, 431},
      {"GET / HTTP/1.1\r\nName: " + big, 431},
      {std::string(limits::http_head_bytes_max + 1, '\n'), 431},
      {"POST / HTTP/1.1\r\nContent-Length: 16777217\r\n\r\n", 413},
      {chunked_head + "1000001\r\n" + big + "a", 413},
      {chunked_head + "1;" + big + big, 413},
      {chunked_head + "0\r\nTrailer: " + big + big, 413},
  };
  for (const auto& [input, status] : cases) {
    Parser parser(Parser::Reads::Requests);
    parser.feed(input);
    EXPECT_EQ(parser.refusal().status, status) << input.substr(0, 80);
  }
}

TEST(Parser, ABodyIsNeverTakenForTheNextRequest) {
  for (const std::string& head :
       {std::string("CONNECT a:1 HTTP/1.1\r\n"), "POST / HTTP/1.1\r\n" + upgrade}) {
    for (const char* rest : {"Content-Length: 3\r\n\r\nGET",
                             "Transfer-Encoding: chunked\r\n\r\n3\r\nGET\r\n0\r\n\r\n"}) {
      Parser parser(Parser::Reads::Requests);
      const std::string request = head + rest;
      EXPECT_EQ(parser.feed(request), request.size()) << request;
      EXPECT_EQ(parser.stage(), Parser::Stage::Complete) << request;
      EXPECT_EQ(parser.message().body, "GET") << request;
    }
  }
}

TEST(Parser, TakesABodyOfExactlyTheLimit) {
  Parser parser(Parser::Reads::Requests);
  parser.feed("PUT / HTTP/1.1\r\nContent-Length: 16777216\r\n\r\n" +
              std::string(limits::request_bytes_max, 'a'));
  EXPECT_EQ(parser.stage(), Parser::Stage::Complete);
}

}  // namespace
}  // namespace sluice::http
