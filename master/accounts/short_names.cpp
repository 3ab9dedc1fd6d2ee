#include "master/accounts/short_names.hpp"

#include <fmt/core.h>

namespace tbhub::master {

std::string domain_of_address(std::string_view name) {
  return contains(name, '@') ? lower(name.substr(name.rfind('@') + 1)) : "";
}

bool is_first_domain(const Organisation& organisation, std::string_view domain) {
  for (const auto& [id, user] : organisation.users) {
    if (const std::string first = domain_of_address(user->name); !first.empty()) return first == domain;
  }
  return true;
}

std::string choose_short_name(const Organisation& organisation, std::string_view name, bool is_at_home) {
  const std::string domain = domain_of_address(name);
  std::string bare = lower(name.substr(0, name.rfind('@')));
  if (domain.empty() || !is_valid_user_name(bare)) return "";
  const bool has_namesake = std::ranges::any_of(organisation.users, [&bare](const auto& entry) {
    const User& other = *entry.second;
    return other.folder_name() == bare || lower(other.folder_name()).starts_with(bare + "@");
  });
  if (is_at_home && !has_namesake) return bare;
  // A number alone could give the name of somebody else's home folder, such as ada2.
  const std::string qualified = fmt::format("{}-{}", bare, domain);
  std::string chosen = qualified;
  for (int number = 2; organisation.user_with_folder_name(chosen); ++number)
    chosen = fmt::format("{}-{}", qualified, number);
  return chosen;
}

}  // namespace tbhub::master
