#pragma once

#include <string>
#include <string_view>

#include "common/base/fields.hpp"

namespace tbhub::protocol {

/// Docker Hub's name, under which it is known whichever of its addresses is given.
constexpr std::string_view kDockerHub = "docker.io";
/// The key that Docker Hub has in a file of logins.
constexpr std::string_view kDockerHubKey = "https://index.docker.io/v1/";

/// A login for pulling images. It goes only to its own registry.
struct RegistryLogin {
  /// The registry's host, with its port if it has one. It is empty if there is no login.
  std::string registry;
  std::string username;
  std::string password;
  std::string identity_token;

  bool operator==(const RegistryLogin&) const = default;
};
TBHUB_FIELDS(RegistryLogin, registry, username, password, identity_token)

/// Returns the registry that Docker would pull an image from.
std::string registry_of_image(std::string_view image);
/// Returns the registry of an address such as `https://example.org/v1/`.
std::string registry_of_address(std::string_view address);
/// Sets the user's name and password from Docker's `auth`, which is both in base64.
void decode_auth(std::string_view auth, RegistryLogin& login);

}  // namespace tbhub::protocol
