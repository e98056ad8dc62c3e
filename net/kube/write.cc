#include "net/kube/write.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/model/syntax.h"
#include "net/kube/patch/apply.h"
#include "net/kube/patch/managed_fields.h"
#include "net/kube/patch/patch.h"
#include "net/kube/read_only.h"
#include "net/kube/recent_json.h"
#include "net/kube/status.h"

namespace sluice::kube {
namespace {

using codec::Json;

constexpr std::size_t manager_bytes_max = 128;
// Clients bound the headers that they read.
constexpr std::size_t warnings_max = 20;
constexpr std::size_t warning_bytes_max = 256;

// The one that is named, or else the client's name.
Result<std::string> read_manager(const Request& request, BodyType type) {
  const std::string_view named = request.parameter("fieldManager");
  if (named.size() > manager_bytes_max || printable(named) != named) {
    return invalid("fieldManager",
                   fmt::format("must be at most {} bytes of printable text", manager_bytes_max));
  }
  if (!named.empty()) return std::string(named);
  if (type == BodyType::ApplyPatch) return invalid("fieldManager", "is required for an apply");
  std::string_view agent = request.message.header("user-agent");
  agent = take_until(agent, '/').substr(0, manager_bytes_max);
  return agent.empty() ? "unknown" : printable(agent);
}

Result<std::string_view> read_validation(const Request& request) {
  const std::string_view word = request.parameter("fieldValidation");
  if (word.empty() || word == "Warn" || word == "Strict" || word == "Ignore") return word;
  return fail(Code::Malformed,
              "fieldValidation must be Strict, Warn or Ignore, not " + quote(word));
}

// What fieldValidation makes of the unknown fields: an error, Warning headers, or nothing.
Result<std::string> judge_unknown_fields(std::string_view validation,
                                         std::span<const std::string> warnings) {
  if (warnings.empty() || validation == "Ignore") return "";
  if (validation == "Strict") {
    std::string message;
    for (const std::string& warning : warnings) {
      message += (message.empty() ? "strict decoding error: " : ", ") + printable(warning);
    }
    return fail(Code::Malformed, message);
  }
  std::string headers;
  for (const std::string& warning : warnings.first(std::min(warnings.size(), warnings_max))) {
    headers += "Warning: 299 - ";
    // With only quotes and backslashes left to escape, JSON's strings are HTTP's.
    codec::write_json_string(headers, printable(warning.substr(0, warning_bytes_max)));
    headers += "\r\n";
  }
  return headers;
}

// Only an epoch that the client wrote shows that it holds the claim, not one that a patch leaves.
Result<std::optional<Revision>> read_epoch(const Json& body) {
  const Json* epoch = &body["status"]["epoch"];
  for (const Json& step : body.items()) {
    if (step["path"].text() == "/status/epoch") epoch = &step["value"];
  }
  if (epoch->is_null()) return std::nullopt;
  return parse_revision("status.epoch", epoch->text());
}

// Whether a patch has something for the part of the object that its route does not write.
bool patches_other_part(const Json& body, BodyType type, bool on_status) {
  if (type < BodyType::MergePatch || type == BodyType::ApplyPatch) return false;
  const std::string_view other = on_status ? "spec" : "status";
  return body.find(other) != nullptr || std::ranges::any_of(body.items(), [&](const Json& step) {
           std::string_view path = step["path"].text();
           take_until(path, '/');
           return step["op"].text() != "test" && take_until(path, '/') == other;
         });
}

// A whole document of the route's version, which may omit its type, as one of v1beta2.
Result<Json> upgraded(Json document, const Resource& resource) {
  if (!resource.is_v1beta1 || !document.is_object()) return document;
  if (const Text& version = document["apiVersion"].text();
      !version.empty() && version != resource.api_version()) {
    return fail(Code::Malformed, fmt::format("apiVersion is {}, but the URL has {}", quote(version),
                                             quote(resource.api_version())));
  }
  document.set("apiVersion", Json::string(resource.api_version()));
  if (document["kind"].text().empty()) document.set("kind", Json::string(info(resource.kind).name));
  codec::upgrade_kueue_version(document);
  return document;
}

// From a request's body to an operation.
class WriteTranslator {
 public:
  WriteTranslator(const Route& route, BodyType type, Json body, FieldWrite author,
                  const ObjectPtr& stored)
      : route_(route),
        type_(type),
        body_(std::move(body)),
        author_(author),
        options_{.kind = route.key.kind,
                 .form = route.resource.form,
                 .unknown_fields = codec::UnknownFields::Warn,
                 .warnings = &warnings_,
                 .skip_status = !author.on_status,
                 .find_stored = [&stored](const Key&) { return stored; }} {}
  WriteTranslator(const WriteTranslator&) = delete;
  WriteTranslator& operator=(const WriteTranslator&) = delete;

  Result<Operation> create() {
    Result<Object> object = codec::read_object(body_, options_);
    SLUICE_TRY(object);
    if (object->revision != Revision{}) {
      return fail(Code::Malformed, "metadata.resourceVersion must not be set on a new object");
    }
    SLUICE_TRY(check_key(body_["metadata"]));
    take_key_from_route(*object);
    record_update(nullptr, *object, author_);
    return Operation(object->key(), op::Create{object->definition});
  }

  // `stored` may be null.
  Result<Operation> change(const Object* stored) {
    const bool applies = type_ == BodyType::ApplyPatch;
    if (stored == nullptr && is_put() && route_.key.kind == Kind::Lease) return create_by_put();
    if (stored == nullptr && (!applies || author_.on_status)) return not_found(route_.key);
    const Result<Json> document = applies ? body_ : new_document(*stored);
    SLUICE_TRY(document);
    SLUICE_TRY(check_key((*document)["metadata"]));
    const Result<Precondition> precondition = precondition_of(*document);
    SLUICE_TRY(precondition);
    if (stored == nullptr && precondition->uid) return uid_of_nothing();

    Result<Object> object =
        applies ? server_side_apply(stored, body_, author_, options_) : updated(*stored, *document);
    SLUICE_TRY(object);
    take_key_from_route(*object);
    if (stored == nullptr) return Operation(route_.key, op::Create{object->definition});
    // A write from an older version is a conflict, whatever else it says.
    if (precondition->revision.value_or(stored->revision) == stored->revision) {
      SLUICE_TRY(author_.on_status
                     ? check_status_is_writable(*stored, *object, copies(*precondition))
                     : check_metadata_is_writable(*stored, (*document)["metadata"]));
    }
    if (!author_.on_status) {
      return Operation(route_.key, op::Update{object->definition}, *precondition);
    }
    return Operation(route_.key, op::UpdateStatus{object->status, object->status_managers},
                     *precondition);
  }

  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  bool is_put() const { return type_ < BodyType::MergePatch; }

  static tl::unexpected<Error> uid_of_nothing() {
    return fail(Code::Conflict, "the body has a uid, and no such object exists");
  }

  // As in kube-apiserver, a resourceVersion is then no precondition, and a uid is.
  Result<Operation> create_by_put() {
    const Result<Precondition> precondition = read_precondition(body_["metadata"]);
    SLUICE_TRY(precondition);
    if (precondition->uid) return uid_of_nothing();
    if (precondition->revision) body_.edit("metadata").take("resourceVersion");
    return create();
  }

  Copies copies(const Precondition& precondition) const {
    if (type_ == BodyType::JsonPatch) return Copies::None;
    const bool is_whole = is_put() || (type_ == BodyType::ApplyPatch && precondition.revision);
    return is_whole ? Copies::OfEverything : Copies::OfConditions;
  }

  Json shown_owners(const Object& stored) const {
    return codec::parse_json(managed_fields_of(stored, options_.form)).value_or(Json());
  }

  Result<Json> new_document(const Object& stored) const {
    Json body = body_;
    if (type_ != BodyType::JsonPatch) {
      if (!body.is_object()) return fail(Code::Malformed, "the body must be an object");
      if (!author_.on_status) codec::keep_omitted_fields(body, stored);
    }
    if (is_put()) return body;
    Json current = codec::to_json(stored, options_.form);
    if (type_ == BodyType::StrategicPatch) return strategic_patch(std::move(current), body);
    if (route_.resource.is_v1beta1) {
      codec::downgrade_kueue_version(current);
      codec::prepare_for_patch(current, body);
    }
    if (type_ == BodyType::JsonPatch) {
      current.edit("metadata").set("managedFields", shown_owners(stored));
    }
    Result<Json> patched = type_ == BodyType::JsonPatch ? json_patch(std::move(current), body)
                                                        : merge_patch(std::move(current), body);
    SLUICE_TRY(patched);
    return upgraded(*std::move(patched), route_.resource);
  }

  Result<Precondition> precondition_of(const Json& document) const {
    Result<Precondition> precondition = read_precondition(document["metadata"]);
    SLUICE_TRY(precondition);
    if (is_put() && !precondition->revision && route_.key.kind != Kind::Namespace) {
      return invalid("metadata.resourceVersion", "is required for an update");
    }
    if (author_.on_status && route_.key.kind == Kind::Unit) {
      const auto epoch = read_epoch(body_);
      SLUICE_TRY(epoch);
      precondition->epoch = *epoch;
    }
    return precondition;
  }

  Result<Object> updated(const Object& stored, Json document) const {
    // What a write to the status says of the rest is not even checked.
    if (author_.on_status) {
      document = codec::to_json(stored, options_.form).set("status", document["status"]);
    }
    Result<Object> object = codec::read_object(document, options_);
    SLUICE_TRY(object);
    codec::restore_hidden_fields(*object, stored);
    const Json& owners = document["metadata"]["managedFields"];
    if (owners.items().empty() || owners == shown_owners(stored)) {
      record_update(&stored, *object, author_);
    } else {
      Object reassigned = stored;
      take_managed_fields(reassigned, owners, options_.form);
      record_update(&reassigned, *object, author_);
    }
    return object;
  }

  Result<> check_key(const Json& metadata) const {
    const std::pair<std::string_view, const Text&> parts[] = {{"name", route_.key.name},
                                                              {"namespace", route_.key.ns}};
    for (const auto& [field, in_url] : parts) {
      const Text& in_body = metadata[field].text();
      if (!in_body.empty() && !in_url.empty() && in_body != in_url) {
        return fail(Code::Malformed, fmt::format("metadata.{} is {}, but the URL has {}", field,
                                                 quote(in_body), quote(in_url)));
      }
    }
    return {};
  }

  void take_key_from_route(Object& object) const {
    Key& key = object.definition.edit().key;
    key.ns = route_.key.ns;
    if (!route_.key.name.empty()) key.name = route_.key.name;
  }

  const Route& route_;
  BodyType type_;
  Json body_;
  FieldWrite author_;
  std::vector<std::string> warnings_;
  codec::ReadOptions options_;
};

// A dry run's revision would never exist, so its answer has that of the stored object, if any.
void submit(Call call, const Transaction& transaction, const ObjectPtr& stored,
            std::string headers = {}) {
  call.route.key = transaction.operations.back().key;
  const bool deletes = std::holds_alternative<op::Delete>(transaction.operations.back().action);
  const std::optional<Revision> shown =
      transaction.dry_run ? std::optional(stored ? stored->revision : Revision{}) : std::nullopt;
  call.session.submit(
      transaction, 0,
      [call, deletes, shown, warnings = std::move(headers)](const Result<service::Receipt>& done) {
        if (!done) return call.refuse(done.error());
        const OperationResult& result = done->results.back();
        if (deletes && result.effect == Effect::Deleted) {
          return call.responder.respond(deletion_success(call.route.resource, *result.object));
        }
        const int status = result.effect == Effect::Created ? 201 : 200;
        if (const std::string_view json = recall_json(result.object);
            !json.empty() && call.view.is_default()) {
          return call.responder.respond(
              {.status = status, .body = std::string(json), .headers = warnings});
        }
        Object object = *result.object;
        object.revision = shown.value_or(object.revision);
        call.answer(object, status, warnings);
      });
}

}  // namespace

Result<> write(const Call& call, const Request& request, BodyType type) {
  const Result<std::string> manager = read_manager(request, type);
  SLUICE_TRY(manager);
  const Result<std::string_view> validation = read_validation(request);
  SLUICE_TRY(validation);
  const Result<bool> dry_run = read_dry_run(request);
  SLUICE_TRY(dry_run);
  std::vector<FieldConflict> conflicts;
  const FieldWrite author{*manager, call.route.part == Part::Status, request.flag("force"),
                          &conflicts};
  if (author.force && type != BodyType::ApplyPatch) return invalid("force", "is for an apply only");
  Result<Json> body = read_body(request, type);
  const bool is_whole = type < BodyType::MergePatch || type == BodyType::ApplyPatch;
  if (body && is_whole) body = upgraded(*std::move(body), call.route.resource);
  SLUICE_TRY(body);

  const bool creates = call.route.part == Part::Collection;
  const Result<ObjectPtr> stored =
      creates ? ObjectPtr() : call.session.peek({call.route.key, /*whole=*/true});
  SLUICE_TRY(stored);
  WriteTranslator translator(call.route, type, *body, author, *stored);
  Result<Operation> operation = creates ? translator.create() : translator.change(stored->get());
  Result<std::string> headers = judge_unknown_fields(*validation, translator.warnings());
  if (operation && headers) {
    if (patches_other_part(*body, type, author.on_status)) {
      *headers += author.on_status
                      ? "Warning: 299 - \"the spec is ignored in a write to /status\"\r\n"
                      : "Warning: 299 - \"the status is ignored: write it to /status\"\r\n";
    }
    Transaction transaction{.dry_run = *dry_run};
    transaction.operations.push_back(std::move(*operation));
    submit(call, transaction, *stored, *headers);
  } else if (headers && !conflicts.empty()) {
    call.refuse_once_settled(apply_conflicts(std::move(conflicts)));
  } else {
    Call refused = call;
    if (creates) refused.route.key.name = (*body)["metadata"]["name"].text();
    refused.refuse_once_settled(
        failure(headers ? operation.error() : headers.error(), refused.route));
  }
  return {};
}

Result<> delete_object(const Call& call, const Request& request, BodyType type) {
  const Result<DeleteOptions> options = read_delete_options(request, type, call.audience);
  SLUICE_TRY(options);
  const Result<ObjectPtr> stored = call.session.peek({call.route.key, /*whole=*/true});
  SLUICE_TRY(stored);
  Transaction transaction{.dry_run = options->dry_run};
  add_deletion(transaction, call.route.key, stored->get(), *options);
  submit(call, transaction, *stored);
  return {};
}

void add_deletion(Transaction& transaction, const Key& key, const Object* stored,
                  const DeleteOptions& options) {
  Precondition precondition = options.precondition;
  if (options.collector_finalizer && stored != nullptr && !stored->metadata().deletion_time) {
    Box<Definition> marked = stored->definition;
    List<Text>& finalizers = marked.edit().metadata.finalizers;
    finalizers.erase_if(
        [](const Text& name) { return name == orphan_finalizer || name == foreground_finalizer; });
    if (!options.collector_finalizer->empty()) finalizers.push_back(*options.collector_finalizer);
    if (finalizers != stored->metadata().finalizers) {
      transaction.operations.emplace_back(key, op::Update{marked}, std::exchange(precondition, {}));
    }
  }
  transaction.operations.emplace_back(key, op::Delete{}, precondition);
}

}  // namespace sluice::kube
