#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "storage/codec/description.h"
#include "storage/codec/json/objects.h"

// Described values as JSON: the parts from which whole objects are written and read.
namespace sluice::codec {

// Where a kind has its spec and status in a document.
struct KindForm {
  Description spec;
  bool spec_is_inline = false;          // Its fields lie at the top, beside `metadata`.
  const Description* status = nullptr;  // Null if the kind stores none.
};

const KindForm& form_of(Kind kind, JsonForm form = {});

// The struct that KindForm describes, inside the variant and any box.
const void* spec_in(const Definition& definition);
void* spec_in(Definition& definition);
const void* status_in(const Object& object);
void* status_in(Object& object);

class FieldWriter {
 public:
  explicit FieldWriter(std::string& out, JsonForm form = {}) : out_(out), form_(form) {}

  // `resource` is that of an amount.
  void write(const Description& type, const void* value, std::string_view resource = {});
  // These add to an object that has been opened.
  void write_name(std::string_view name);
  void write_member(std::string_view name, std::string_view text);
  void write_member(std::string_view name, std::int64_t value);
  void open_object(std::string_view name);
  void open_array(std::string_view name);
  void write_properties(const Description& type, const void* value, std::string_view except = {});

 private:
  void write_struct(const Description& type, const void* value);
  void write_list(const Description& type, const void* value);

  std::string& out_;
  JsonForm form_;
};

Json json_of(const Description& type, const void* value);
template <class T>
Json json_of(const T& value) {
  return json_of(description_of<T>(), &value);
}

class FieldReader {
 public:
  explicit FieldReader(const ReadOptions& options) : options_(options) {}

  // Reads the field `name` of the place that the reader is at. Null leaves `value` as it is.
  Result<> read_field(std::string_view name, const Description& type, const Json& in, void* value);
  template <class T>
  Result<> read_field(std::string_view name, const Json& in, T& value) {
    return read_field(name, description_of<T>(), in, &value);
  }
  // One member of an object of that type, which may not have it.
  Result<> read_member(const Description& type, const Json::Member& member, void* owner);
  Result<> check_required(const Description& type, const Json& in);

 private:
  Result<> read(const Description& type, const Json& in, void* value, std::string_view resource);
  Result<> read_integer(const Description& type, const Json& in, void* value);
  Result<> read_from_text(const Description& type, const Json& in, void* value);
  Result<> read_quantity(const Description& type, const Json& in, void* value,
                         std::string_view resource);
  Result<> read_struct(const Description& type, const Json& in, void* value);
  Result<> read_class_reference(const Description& type, const Json& in, void* value);
  Result<> read_list(const Description& type, const Json& in, void* value);
  Result<> read_map(const Description& type, const Json& in, void* value);
  Result<> meet_unknown(const Description& type, const Json::Member& member);

  tl::unexpected<Error> refuse(Code code, std::string message) const;
  tl::unexpected<Error> wrong_type(std::string_view wanted, const Json& in) const;

  const ReadOptions& options_;
  FieldPath path_;
};

// YAML 1.1's other words for a boolean: yes, no, on and off.
std::optional<bool> yes_or_no(std::string_view text);

// Puts `outer` before an error's path.
tl::unexpected<Error> inside(std::string_view outer, Error error);

}  // namespace sluice::codec
