#pragma once

// Shorthands for protozero, which are private to this library.

#include <protozero/pbf_reader.hpp>

#include <memory>
#include <string_view>

namespace tbhub::agent::data {

/// These return what `pbf_reader::tag_and_type` gives for a field of each wire type.
constexpr std::uint32_t varint_key(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}
constexpr std::uint32_t fixed32_key(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed32);
}
constexpr std::uint32_t fixed64_key(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed64);
}
constexpr std::uint32_t bytes_key(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}

inline protozero::pbf_reader reader_of(std::string_view bytes) {
  return {std::to_address(bytes.begin()), bytes.size()};
}

inline std::string_view get_bytes(protozero::pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

}  // namespace tbhub::agent::data
