#pragma once

#include <nlohmann/json.hpp>

#include <set>

#include "common/base/error.hpp"
#include "common/base/time.hpp"
#include "common/protocol/json.hpp"
#include "master/core/model/credential.hpp"

/// The JSON form of what the database holds, as a row or within a column. Later releases must be able to read
/// it.
///
/// A struct whose keys are its members' names uses `TBHUB_FIELDS`. Any other names each member once in its
/// `stored_fields`, and `tests/unit/stored_fields_test.cpp` fails if one is missing:
///
///     field(key, member[, is_written])   is written, unless `is_written` is false
///     field.sparse(key, member)          is written unless it is empty or zero
///     field.read_only(key, member)       comes from the database or a join, and is never written
///     field.unstored(members...)         are not part of this row
///
/// The key `a.b` is `b` within the object `a`. A time is in RFC 3339, or in microseconds if its key ends in
/// `_us`.
namespace tbhub::master {

/// Reads a time as PostgreSQL writes it in JSON.
inline Time read_time(const Json& column) {
  const std::optional<Time> time = parse_time(column.get_ref<const std::string&>());
  if (!time) throw Error(Code::Internal, "the database holds the unreadable time {}", dump_json(column));
  return *time;
}

/// Writes the fields that it is shown into a JSON object.
class FieldWriter {
 public:
  explicit FieldWriter(Json& object) : object_(object) {}

  void operator()(std::string_view key, const auto& value, bool is_written = true) {
    if (!is_written) return;
    const std::size_t dot = key.find('.');
    Json& holder = dot == std::string_view::npos ? object_ : object_[key.substr(0, dot)];
    holder[key.substr(dot + 1)] = encode(key, value);
  }
  template <class Value>
  void sparse(std::string_view key, const Value& value) {
    if constexpr (requires { value.empty(); }) {
      (*this)(key, value, !value.empty());
    } else {
      (*this)(key, value, value != Value{});
    }
  }
  void read_only(std::string_view /*key*/, const auto& /*value*/) {}
  void unstored(const auto&... /*values*/) {}

 private:
  template <class Value>
  static Json encode(std::string_view key, const Value& value) {
    if constexpr (std::is_same_v<Value, Time>) {
      return key.ends_with("_us") ? Json(to_micros(value)) : Json(format_time(value));
    } else if constexpr (std::is_same_v<Value, Duration>) {
      return value.count();
    } else if constexpr (std::is_enum_v<Value>) {
      return to_string(value);
    } else if constexpr (requires { *value; }) {
      return value ? encode(key, *value) : Json();
    } else {
      return value;
    }
  }

  Json& object_;
};

/// Reads the fields that it is shown from a JSON object. A key that is missing or null leaves the field's
/// default, so data from before a field was added can be read.
class FieldReader {
 public:
  explicit FieldReader(const Json& object) : object_(object) {}

  void operator()(std::string_view key, auto& value, bool /*is_written*/ = true) {
    const std::size_t dot = key.find('.');
    const Json* holder = dot == std::string_view::npos ? &object_ : member(&object_, key.substr(0, dot));
    if (const Json* found = member(holder, key.substr(dot + 1))) decode(*found, value);
  }
  void sparse(std::string_view key, auto& value) { (*this)(key, value); }
  void read_only(std::string_view key, auto& value) { (*this)(key, value); }
  void unstored(const auto&... /*values*/) {}

 private:
  static const Json* member(const Json* object, std::string_view key) {
    if (object == nullptr) return nullptr;
    const auto found = object->find(key);
    return found == object->end() || found->is_null() ? nullptr : &*found;
  }

  template <class Value>
  static void decode(const Json& json, Value& value) {
    if constexpr (std::is_same_v<Value, Time>) {
      value = json.is_number() ? from_micros(json) : read_time(json);
    } else if constexpr (std::is_same_v<Value, Duration>) {
      value = Duration(json.get<std::int64_t>());
    } else if constexpr (std::is_enum_v<Value>) {
      from_string(json.get_ref<const std::string&>(), value);
    } else {
      json.get_to(value);
    }
  }
  template <class Value>
  static void decode(const Json& json, std::optional<Value>& value) {
    decode(json, value.emplace());
  }
  template <class Value>
  static void decode(const Json& json, std::shared_ptr<const Value>& value) {
    value = std::make_shared<Value>(json.get<Value>());
  }

  const Json& object_;
};

/// Collects the names of the columns that `FieldWriter` can write.
struct ColumnNames {
  void operator()(std::string_view key, const auto& /*value*/, bool /*is_written*/ = true) {
    names.emplace(key.substr(0, key.find('.')));
  }
  void sparse(std::string_view key, const auto& value) { (*this)(key, value); }
  void read_only(std::string_view /*key*/, const auto& /*value*/) {}
  void unstored(const auto&... /*values*/) {}

  std::set<std::string> names;
};

template <class Type>
concept HasStoredFields = requires(Type& value, ColumnNames& field) { Type::stored_fields(value, field); };

/// Returns the written columns of a table that holds these types.
template <HasStoredFields... Types>
Strings columns_of() {
  ColumnNames columns;
  const auto add = [&columns]<class Type>(const Type& blank) { Type::stored_fields(blank, columns); };
  (add(Types{}), ...);
  return {columns.names.begin(), columns.names.end()};
}

}  // namespace tbhub::master

template <tbhub::master::HasStoredFields Type>
struct nlohmann::adl_serializer<Type> {
  static void to_json(tbhub::Json& json, const Type& value) {
    json = tbhub::Json::object();
    Type::stored_fields(value, tbhub::master::FieldWriter(json));
  }
  static void from_json(const tbhub::Json& json, Type& value) {
    value = Type{};
    Type::stored_fields(value, tbhub::master::FieldReader(json));
  }
};
