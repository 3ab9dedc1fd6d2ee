#pragma once

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <concepts>
#include <type_traits>

#define TBHUB_VISIT_FIELD(unused, self, name) visitor(BOOST_PP_STRINGIZE(name), (self).name);

/// Lists every field of a struct that is stored or transmitted. It stands right after the struct, and gives
/// it the JSON form of `fields_json.hpp`. The structured binding stops the build if a field is left out.
#define TBHUB_FIELDS(Type, ...)                                                           \
  inline void require_every_field_listed(const Type& whole) {                             \
    [[maybe_unused]] const auto& [__VA_ARGS__] = whole;                                   \
  }                                                                                       \
  template <class Self, class Visitor>                                                    \
    requires std::same_as<std::remove_const_t<Self>, Type>                                \
  void for_each_field(Self& self, const Visitor& visitor) {                               \
    BOOST_PP_SEQ_FOR_EACH(TBHUB_VISIT_FIELD, self, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__)) \
  }

namespace tbhub {

struct IgnoreField {
  void operator()(const char* /*name*/, const auto& /*value*/) const {}
};

template <class Type>
concept HasFields = requires(Type& value) { for_each_field(value, IgnoreField()); };

}  // namespace tbhub
