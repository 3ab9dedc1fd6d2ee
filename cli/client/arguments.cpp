#include "cli/client/arguments.hpp"

#include <nlohmann/json.hpp>

#include "common/base/error.hpp"
#include "common/base/paths.hpp"
#include "common/base/process.hpp"
#include "common/base/setting.hpp"

namespace tbhub::cli {

bool exists_here(std::string_view path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

std::string absolute_uri(const std::string& uri) {
  if (uri.empty()) throw Error(Code::InvalidArgument, "a path is empty; give a folder's");
  if (uri.find("://") != std::string::npos && !uri.starts_with('/')) return uri;
  std::error_code error;
  const std::string shell_folder = environment("PWD");
  const bool usable = shell_folder.starts_with('/') && std::filesystem::equivalent(shell_folder, ".", error);
  Path path = Path(usable ? shell_folder : std::filesystem::current_path().string()) / uri;
  if (uri == "~" || uri.starts_with("~/")) path = home_directory().string() + uri.substr(1);
  // After a symbolic link, `..` is the parent of the link's target.
  if (contains(split(uri, '/'), "..")) path = std::filesystem::weakly_canonical(path);
  std::string absolute = normal_path(path.string());
  if (!is_utf8(absolute)) {
    throw Error(Code::InvalidArgument, "{} is not UTF-8; rename it, or name the folder above it",
                quote(absolute));
  }
  return absolute;
}

Json source_object(const std::string& place) {
  return {{"uri", absolute_uri(place)},
          {"glob", place.find_first_of("*?[") != std::string::npos && !exists_here(place)}};
}

void set_at(Json& document, std::string_view path, Json value) {
  Json* place = &document;
  for (const std::string_view wanted : split(path, '.')) {
    if (!place->is_object()) *place = Json::object();
    std::string key(wanted);
    for (auto entry = place->begin(); entry != place->end(); ++entry) {
      if (Setting::same_key(entry.key(), wanted)) key = entry.key();
    }
    place = &(*place)[key];
  }
  *place = std::move(value);
}

void apply_pairs(Json& document, const Strings& pairs, std::string_view flag) {
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    const std::vector<std::string_view> keys = split(std::string_view(pair).substr(0, equals), '.');
    if (equals == std::string::npos || keys.empty() || std::ssize(keys) > kMaxNesting) {
      throw Error(Code::InvalidArgument, "{} {}: expected KEY=VALUE", flag, quote(pair));
    }
    const std::string value = pair.substr(equals + 1);
    // A value with `:`, `#` or a space is YAML only if it begins like a list or a map, so that
    // `description=a: b # c` stays text.
    const bool is_yaml =
        value.starts_with('[') || value.starts_with('{') || value.find_first_of(":# ") == std::string::npos;
    set_at(document, pair.substr(0, equals),
           is_yaml ? Setting::from_yaml(value, std::string(flag)).to_json() : Json(value));
  }
}

}  // namespace tbhub::cli
