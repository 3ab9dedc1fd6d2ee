#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "common/base/fields.hpp"
#include "common/base/json.hpp"

/// The JSON form of a struct with `TBHUB_FIELDS` is an object with a key for each field. An empty optional
/// has no key. A missing key leaves the field's default, so data from before a field was added can be read.
template <tbhub::HasFields Type>
struct nlohmann::adl_serializer<Type> {
  static void to_json(tbhub::Json& json, const Type& value) {
    json = tbhub::Json::object();
    for_each_field(value, [&json](const char* name, const auto& field) { write(json, name, field); });
  }

  static void from_json(const tbhub::Json& json, Type& value) {
    const auto& object = json.get_ref<const tbhub::Json::object_t&>();
    value = Type();
    for_each_field(value, [&object](const char* name, auto& field) {
      if (const auto found = object.find(name); found != object.end()) read(found->second, field);
    });
  }

 private:
  static void write(tbhub::Json& json, const char* name, const auto& field) { json[name] = field; }
  template <class Field>
  static void write(tbhub::Json& json, const char* name, const std::optional<Field>& field) {
    if (field) json[name] = *field;
  }

  static void read(const tbhub::Json& json, auto& field) { json.get_to(field); }
  template <class Field>
  static void read(const tbhub::Json& json, std::optional<Field>& field) {
    if (!json.is_null()) field = json.get<Field>();
  }
};
