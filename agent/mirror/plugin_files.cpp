#include "agent/mirror/plugin_files.hpp"

#include "common/base/paths.hpp"

namespace tbhub::agent {

bool is_projector_config(std::string_view path) { return name_of(path) == "projector_config.pbtxt"; }

bool is_profile_file(std::string_view path) {
  return path.starts_with("plugins/profile/") || path.find("/plugins/profile/") != std::string_view::npos;
}

Strings projector_assets(std::string_view config_path, std::string_view config_text) {
  Strings assets;
  // Not `model_checkpoint_path`: checkpoints are never copied.
  for (const std::string_view key : {"tensor_path", "metadata_path", "image_path", "bookmarks_path"}) {
    for (std::size_t at = config_text.find(key); at != std::string_view::npos;
         at = config_text.find(key, at + 1)) {
      const std::size_t open = config_text.find_first_not_of(": \t", at + key.size());
      if (open == std::string_view::npos || (config_text[open] != '"' && config_text[open] != '\'')) continue;
      const std::string_view rest = config_text.substr(open + 1);
      const std::string_view value = rest.substr(0, rest.find(config_text[open]));
      if (value.empty() || value.starts_with('/') || contains(split(value, '/'), "..") ||
          contains(value, '\0'))
        continue;
      assets.push_back(join_path(folder_of(config_path), normal_path(value).substr(1)));
    }
  }
  return assets;
}

}  // namespace tbhub::agent
