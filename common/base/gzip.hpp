#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tbhub {

enum class Effort : std::uint8_t { Fastest = 1, Usual = 6 };
std::string gzip(std::string_view bytes, Effort effort = Effort::Usual);
/// Reverses `gzip`. Throws unless `size` is the length of the original, so no more than that is ever made.
std::string gunzip(std::string_view compressed, std::size_t size);
/// Returns gzip's checksum of some bytes, given that of the bytes before them.
std::uint32_t crc32_after(std::uint32_t before, std::string_view bytes);

}  // namespace tbhub
