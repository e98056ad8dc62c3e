#include "storage/codec/layout.h"

#include <string>

#include "engine/model/check.h"
#include "storage/codec/forms.h"

namespace sluice::codec {
namespace {

using SchemaType = capnp::schema::Type;

void bind_number(Slot& slot, SchemaType::Which wanted, capnp::Type actual, std::uint32_t bits,
                 std::uint64_t default_bits) {
  SLUICE_CHECK(actual.which() == wanted);
  slot.position *= bits;
  slot.bits = bits;
  slot.default_bits = default_bits;
}

void bind_elements(Slot& slot, const Description& element, capnp::Type actual) {
  if (element.shape == Shape::Struct) {
    slot.layout = &bind(element, actual.asStruct());
  } else if (element.shape == Shape::Enum) {
    SLUICE_CHECK(actual.asEnum().getEnumerants().size() == element.names.size());
  } else {
    SLUICE_CHECK(element.shape == Shape::Text && actual.isText());
  }
}

void bind_field(Slot& slot, capnp::StructSchema::Field field) {
  const auto proto = field.getProto().getSlot();
  const auto given = proto.getDefaultValue();
  const capnp::Type actual = field.getType();
  slot.position = proto.getOffset();
  switch (slot.type->shape) {
    case Shape::Nothing:
      return SLUICE_CHECK(actual.isVoid());
    case Shape::Bool:
      return bind_number(slot, SchemaType::BOOL, actual, 1, given.getBool() ? 1 : 0);
    case Shape::Enum:
      bind_elements(slot, *slot.type, actual);
      return bind_number(slot, SchemaType::ENUM, actual, 16, given.getEnum());
    case Shape::Int32:
      if (actual.isUInt32()) {
        return bind_number(slot, SchemaType::UINT32, actual, 32, given.getUint32());
      }
      return bind_number(slot, SchemaType::INT32, actual, 32,
                         static_cast<std::uint32_t>(given.getInt32()));
    case Shape::Int64:
    case Shape::Time:
    case Shape::Duration:
      return bind_number(slot, SchemaType::INT64, actual, 64, given.getInt64());
    case Shape::Uint64:
      return bind_number(slot, SchemaType::UINT64, actual, 64, given.getUint64());
    case Shape::Double:
      return bind_number(slot, SchemaType::FLOAT64, actual, 64,
                         std::bit_cast<std::uint64_t>(given.getFloat64()));
    case Shape::Text:
    case Shape::String:
      slot.has_default_text = proto.getHadExplicitDefault();
      return SLUICE_CHECK(actual.isText());
    case Shape::Bytes:
      return SLUICE_CHECK(actual.isData());
    case Shape::Decimal:
      slot.layout = &bind(description_of<DecimalForm>(), actual.asStruct());
      return;
    case Shape::List:
      return bind_elements(slot, *slot.type->element, actual.asList().getElementType());
    default:
      slot.layout = &bind(*slot.type, actual.asStruct());
  }
}

Slot bind_property(const Property& property, capnp::StructSchema owner) {
  Slot slot{.property = &property,
            .type = &property.type->unwrapped(),
            .is_optional = property.type->shape == Shape::Optional};
  slot.shape = slot.type->shape;
  slot.offset = static_cast<std::uint32_t>(property.offset);
  auto field = owner.getFieldByName(std::string(property.name));
  const bool is_union = field.getProto().isGroup();
  if (is_union) {
    owner = field.getType().asStruct();
    field = owner.getFieldByName("value");
  }
  slot.tag_position = owner.getProto().getStruct().getDiscriminantOffset() * tag_bits;
  slot.tag = field.getProto().getDiscriminantValue();
  bind_field(slot, field);
  slot.is_one_pointer = slot.bits == 0 && property.type->size == sizeof(void*) &&
                        (slot.is_optional || slot.shape == Shape::List);
  SLUICE_CHECK(is_union == (slot.is_optional && slot.bits != 0));
  return slot;
}

}  // namespace

// Never destroyed, like descriptions.
const Layout& bind(const Description& type, capnp::StructSchema schema) {
  const auto proto = schema.getProto().getStruct();
  SLUICE_CHECK(schema.getFields().size() == type.properties.size());
  auto* layout = new Layout{&type, proto.getDataWordCount(), proto.getPointerCount()};
  for (const Property& property : type.properties) {
    layout->slots.push_back(bind_property(property, schema));
    SLUICE_CHECK(type.shape != Shape::Variant ||
                 layout->slots.back().tag == layout->slots.size() - 1);
  }
  return *layout;
}

}  // namespace sluice::codec
