#include "common/base/version.hpp"

namespace tbhub {

std::string version() { return TBHUB_VERSION; }

}  // namespace tbhub
