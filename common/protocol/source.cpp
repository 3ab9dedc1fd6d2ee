#include "common/protocol/source.hpp"

#include <array>

namespace tbhub::protocol {

std::string_view to_string(SourceState state) {
  constexpr std::array<std::string_view, 4> kNames{"syncing", "ok", "empty", "error"};
  return kNames.at(static_cast<std::size_t>(state));
}

}  // namespace tbhub::protocol
