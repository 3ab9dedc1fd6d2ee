#include "common/protocol/registry.hpp"

#include "common/base/crypto.hpp"
#include "common/base/text.hpp"

namespace tbhub::protocol {

std::string registry_of_image(std::string_view image) {
  const std::string_view first = image.substr(0, image.find('/'));
  const bool is_host =
      first != image && (first.find_first_of(".:") != std::string_view::npos || first == "localhost");
  return is_host ? registry_of_address(first) : std::string(kDockerHub);
}

std::string registry_of_address(std::string_view address) {
  if (const std::size_t mark = address.find("://"); mark != std::string_view::npos)
    address.remove_prefix(mark + 3);
  const std::string host = lower(address.substr(0, address.find('/')));
  return host == "index.docker.io" || host == "registry-1.docker.io" ? std::string(kDockerHub) : host;
}

void decode_auth(std::string_view auth, RegistryLogin& login) {
  const std::string pair = from_base64(auth);
  if (!contains(pair, ':')) return;
  login.username = pair.substr(0, pair.find(':'));
  login.password = pair.substr(pair.find(':') + 1);
}

}  // namespace tbhub::protocol
