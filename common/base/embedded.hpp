#pragma once

#include <string_view>
#include <vector>

namespace tbhub {

/// A file built into the program by `tbhub_embed`.
struct EmbeddedFile {
  std::string_view name;
  std::string_view content;
};

}  // namespace tbhub
