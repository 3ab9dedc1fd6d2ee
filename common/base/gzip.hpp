#pragma once

#include <string>
#include <string_view>

namespace tbhub {

std::string gzip(std::string_view bytes);
/// For what `gzip` made of `size` bytes.
std::string gunzip(std::string_view compressed, std::size_t size);

}  // namespace tbhub
