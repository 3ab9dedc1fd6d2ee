#include "common/protocol/agent_info.hpp"

namespace tbhub::protocol {

bool is_valid_name(std::string_view name) {
  return !name.empty() && name.size() <= 128 && name[0] != '.' &&
         lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") == std::string::npos;
}

}  // namespace tbhub::protocol
