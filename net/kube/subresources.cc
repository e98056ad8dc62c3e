#include "net/kube/subresources.h"

#include <algorithm>

#include "storage/codec/json/fields.h"

namespace sluice::kube {
namespace {

codec::FieldWriter open_answer(std::string& out, const Route& route) {
  const std::vector<Subresource> own = own_subresources(route.resource);
  out += '{';
  codec::FieldWriter writer(out);
  writer.write_member("kind", std::ranges::find(own, route.part, &Subresource::part)->kind);
  writer.write_member("apiVersion", route.resource.api_version());
  return writer;
}

template <class Answer>
service::Reply<Answer> answer_described(const Call& call) {
  return [call](const Result<Answer>& answer) {
    if (!answer) return call.refuse(answer.error());
    http::Response response;
    open_answer(response.body, call.route)
        .write_properties(codec::description_of<Answer>(), &*answer);
    response.body += '}';
    call.responder.respond(response);
  };
}

std::string history_document(const Route& route, const api::HistoryPage& page) {
  std::string out;
  codec::FieldWriter writer = open_answer(out, route);
  writer.open_array("items");
  for (const api::HistoryEntry& entry : page.entries) {
    out += &entry == page.entries.data() ? "{" : ",{";
    writer.write_member("time", format_timestamp(entry.time, 6));
    writer.write_member("principal", entry.principal);
    writer.write_member("type", to_string(entry.change.type));
    writer.write_member("cause", to_string(entry.change.cause));
    writer.write_name("object");
    codec::write_object(out, *entry.change.object);
    out += '}';
  }
  return out + (page.more ? R"(],"more":true})" : R"(],"more":false})");
}

Result<> read_history(const Call& call, const Request& request) {
  const Result<std::size_t> limit = request.count("limit");
  SLUICE_TRY(limit);
  const Result<Revision> before = parse_revision("before", request.parameter("before"));
  SLUICE_TRY(before);
  api::History asked{
      .key = call.route.key,
      .limit = static_cast<std::uint32_t>(std::min(*limit, limits::page_objects_max))};
  if (*before != Revision{}) asked.before = *before;
  call.session.call(asked, [call](const Result<api::HistoryPage>& page) {
    if (!page) return call.refuse(page.error());
    call.responder.respond({.body = history_document(call.route, *page)});
  });
  return {};
}

}  // namespace

Result<> read_subresource(const Call& call, const Request& request) {
  if (call.route.part == Part::History) return read_history(call, request);
  if (call.route.part == Part::Explanation) {
    call.session.call(api::Explain{call.route.key, request.flag("thorough")},
                      answer_described<Explanation>(call));
  } else {
    call.session.call(api::Estimate{call.route.key}, answer_described<Estimates>(call));
  }
  return {};
}

}  // namespace sluice::kube
