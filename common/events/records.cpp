#include "common/events/records.hpp"

#include <isa-l/crc.h>

#include <bit>
#include <cstring>
#include <memory>

namespace tbhub::events {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kLengthBytes = 8;

template <class Number>
Number decode(std::string_view bytes) {
  Number number = 0;
  std::memcpy(&number, &bytes.front(), sizeof number);
  return number;
}

template <class Number>
std::string encode(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// Whether the first `length` bytes are followed by their checksum.
bool has_valid_checksum(std::string_view bytes, std::size_t length) {
  return masked_crc(bytes.substr(0, length)) == decode<std::uint32_t>(bytes.substr(length));
}

}  // namespace

std::uint32_t masked_crc(std::string_view bytes) {
  // ISA-L only reads the buffer, but does not declare it const.
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(std::to_address(bytes.begin())));
  const std::uint32_t crc = ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U);
  return std::rotr(crc, 15) + 0xa282ead8U;
}

Scan scan_records(std::string_view bytes, Check check) {
  Scan scan;
  while (true) {
    const std::string_view rest = bytes.substr(scan.whole_bytes);
    scan.next_bytes = kHeaderBytes;
    if (rest.size() < kHeaderBytes) return scan;
    const std::uint64_t length = payload_length(rest);
    scan.damaged = !has_valid_checksum(rest, kLengthBytes) || length > kMaxPayloadBytes;
    if (scan.damaged) return scan;
    scan.next_bytes = kFrameBytes + length;
    if (rest.size() < scan.next_bytes) return scan;
    scan.damaged = check == Check::Everything && !has_valid_checksum(rest.substr(kHeaderBytes), length);
    if (scan.damaged) return scan;
    scan.whole_bytes += scan.next_bytes;
  }
}

void append_record(std::string& file, std::string_view payload) {
  const std::string length = encode<std::uint64_t>(payload.size());
  file.append(length).append(encode(masked_crc(length))).append(payload).append(encode(masked_crc(payload)));
}

}  // namespace tbhub::events
