#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

/// The framing of event files. A record is a 64-bit length, a checksum of the length, the payload,
/// and a checksum of the payload.
namespace tbhub::events {

/// TensorBoard itself cannot serve a larger event.
constexpr std::size_t kMaxPayloadBytes = std::size_t{256} * 1024 * 1024;

/// A record's header is its length and the length's checksum.
constexpr std::size_t kHeaderBytes = 12;
/// The size of a record without its payload.
constexpr std::size_t kFrameBytes = 16;

/// Returns the length that a record's header states, without checking it.
inline std::uint64_t payload_length(std::string_view header) {
  std::uint64_t length = 0;
  std::memcpy(&length, &header.front(), sizeof length);
  return length;
}

/// The masked CRC-32C that records carry.
std::uint32_t masked_crc(std::string_view bytes);

/// TensorBoard recognises event files by the same rule.
inline bool is_event_file(std::string_view name) { return name.find("tfevents") != std::string_view::npos; }

struct Scan {
  /// The length of the whole, checked records at the front.
  std::size_t whole_bytes = 0;
  /// How many bytes are needed after `whole_bytes` to check the next record.
  std::size_t next_bytes = 0;
  /// The next record fails a checksum, or is too long.
  bool damaged = false;
};

enum class Check : std::uint8_t { Everything, Lengths };
Scan scan_records(std::string_view bytes, Check check = Check::Everything);
void append_record(std::string& file, std::string_view payload);

}  // namespace tbhub::events
