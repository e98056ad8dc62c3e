#include "net/web/page.h"

#include <algorithm>

#include "net/web/files.h"

namespace sluice::web {
namespace {

// A second guard against users' text becoming markup, and against any use of the network.
constexpr std::string_view page_headers =
    "Content-Security-Policy: default-src 'self'; img-src data:; form-action 'none'; "
    "frame-ancestors 'none'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Cache-Control: no-cache\r\n";

std::string_view media_type_of(std::string_view file) {
  if (file.ends_with(".js")) return "text/javascript; charset=utf-8";
  return file.ends_with(".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

}  // namespace

std::optional<http::Response> find_page_file(const kube::Request& request) {
  const std::vector<std::string>& path = request.target.path;
  if (!http::is_read(request.message.method) || path.size() > 2) return std::nullopt;
  if (path.empty()) {
    return http::Response{302, "The web page is at /ui\n", "text/plain", "Location: /ui\r\n"};
  }
  if (path[0] != "ui") return std::nullopt;
  const std::span<const PageFile> files = page_files();
  const std::string_view name = path.size() == 1 ? std::string_view("index.html") : path[1];
  const auto file = std::ranges::find(files, name, &PageFile::name);
  if (file == files.end()) return std::nullopt;
  return http::Response{.body = std::string(file->text),
                        .content_type = media_type_of(file->name),
                        .headers = std::string(page_headers)};
}

}  // namespace sluice::web
