#include "tests/storage/codec/samples.h"

#include "storage/codec/json/fields.h"
#include "storage/codec/json/pod_template.h"

namespace sluice::test {
namespace {

using codec::Description;
using codec::Notation;
using codec::Shape;
using codec::value_as;

class Filler {
 public:
  void fill(const Description& type, void* value) {
    const std::int32_t serial = ++serial_;
    switch (type.shape) {
      case Shape::Bool:
        value_as<bool>(value) = !value_as<bool>(value);
        break;
      case Shape::Enum:
        value_as<std::uint8_t>(value) =
            static_cast<std::uint8_t>((value_as<std::uint8_t>(value) + 1U) % type.names.size());
        break;
      case Shape::Int32:
        value_as<std::int32_t>(value) = -serial;
        break;
      case Shape::Text:
        value_as<Text>(value) =
            std::to_string(serial) + (serial % 2 == 0 ? "" : " \"é\"\n\x1b is long");
        break;
      case Shape::Bytes:
        value_as<Text>(value) = std::string_view("\0\xff\x80 bytes", 9);
        break;
      case Shape::Decimal:
        value_as<Decimal>(value).nanos = Int128{serial} * 1'000'000'007 * 1'000'000'009;
        break;
      case Shape::Struct:
        return fill_struct(type, value);
      case Shape::Optional:
        return fill(*type.element, type.fill(value, 1));
      case Shape::List: {
        void* first = type.fill(value, 2);
        fill(*type.element, first);
        fill(*type.element, type.at(first, 1));
        if (type.sort != nullptr) type.sort(value);
        break;
      }
      default:
        value_as<std::int64_t>(value) = 5'000'000'001 + serial;
    }
  }

 private:
  void fill_struct(const Description& type, void* value) {
    if (type.notation == Notation::Quantity) {
      value_as<Quantity>(value) = {std::to_string(serial_), serial_ % 2 == 0};
    } else if (type.notation == Notation::PriorityClassRef) {
      value_as<PriorityClassRef>(value) = {Kind::PriorityClass, "high"};
    } else if (type.notation == Notation::Toleration) {
      const bool omits = serial_ % 2 == 0;
      value_as<Toleration>(value) = {
          "key",   omits ? TolerationOperator::Equal : TolerationOperator::Gt,
          "1",     TaintEffect::NoExecute,
          serial_, omits};
    } else if (type.notation == Notation::PodTemplate) {
      const Placement placement{{{"zone", "a"}},
                                {{{{"gpu", Operator::Gt, {"2"}}}}},
                                {{.key = "spot", .op = TolerationOperator::Exists}}};
      value_as<PodTemplate>(value) =
          codec::derive_template(codec::template_for({{"cpu", {serial_}}}, &placement)).value();
    } else {
      for (const codec::Property& property : type.properties) {
        fill(*property.type, property.in(value));
      }
    }
  }

  std::int32_t serial_ = 0;
};

}  // namespace

Object filled_object(Kind kind) {
  Object object = make_object({kind, info(kind).namespaced ? "team" : "", "a-name-that-is-long"});
  Filler filler;
  const codec::KindForm& form = codec::form_of(kind);
  filler.fill(codec::description_of<Object>(), &object);
  filler.fill(codec::description_of<Metadata>(), &object.definition.edit().metadata);
  filler.fill(form.spec, codec::spec_in(object.definition.edit()));
  if (form.status != nullptr) filler.fill(*form.status, codec::status_in(object));
  object.revision = Revision{9'000'000'000};
  return object;
}

codec::Json json(std::string_view text) { return codec::parse_json(text).value(); }

}  // namespace sluice::test
