#include "common/protocol/link.hpp"

#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace tbhub::protocol {

void require_same_version(std::string_view agents_version) {
  if (parse_integer(agents_version) == kVersion) return;
  throw Error(Code::FailedPrecondition,
              "the agent speaks protocol {} and the master {}; run one release on both",
              quote(agents_version), kVersion);
}

}  // namespace tbhub::protocol
