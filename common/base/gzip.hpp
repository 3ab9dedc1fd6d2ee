#pragma once

#include <string>
#include <string_view>

namespace tbhub {

std::string gzip(std::string_view bytes);
/// Reverses `gzip`. `size` is the length of the original.
std::string gunzip(std::string_view compressed, std::size_t size);

}  // namespace tbhub
