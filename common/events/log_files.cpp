#include "common/events/log_files.hpp"

#include "common/base/paths.hpp"
#include "common/events/records.hpp"

namespace tbhub::events {

namespace {

/// Decodes the quoted string at the start of `text`, which is in protobuf's text format.
std::string unquoted(std::string_view text) {
  const auto is_octal = [&text](std::size_t at) {
    return at < text.size() && text[at] >= '0' && text[at] <= '7';
  };
  std::string value;
  for (std::size_t at = 1; at + 1 < text.size() && text[at] != text[0] && text[at] != '\n'; ++at) {
    if (text[at] != '\\') {
      value += text[at];
    } else if (is_octal(at + 1)) {
      int byte = 0;
      for (int digits = 0; digits < 3 && is_octal(at + 1); ++digits) byte = (byte * 8) + (text[++at] - '0');
      value += static_cast<char>(byte);
    } else {
      const std::size_t named = std::string_view("nrt").find(text[++at]);
      value += named == std::string_view::npos ? text[at] : "\n\r\t"[named];
    }
  }
  return value;
}

bool is_in_profile_plugin(std::string_view path) {
  return path.starts_with("plugins/profile/") || path.find("/plugins/profile/") != std::string_view::npos;
}

}  // namespace

bool is_projector_config(std::string_view path) { return name_of(path) == "projector_config.pbtxt"; }

bool is_pytorch_trace(std::string_view path) {
  return path.ends_with(".pt.trace.json") || path.ends_with(".pt.trace.json.gz");
}

bool is_profile_file(std::string_view path) { return is_in_profile_plugin(path) || is_pytorch_trace(path); }

bool is_xplane(std::string_view path) {
  return path.ends_with(".xplane.pb") || path.ends_with(".xplane.riegeli");
}

bool is_old_trace(std::string_view path) {
  return path.ends_with(".trace.json.gz") || path.ends_with(".trace");
}

bool is_event_path(std::string_view path) { return is_event_file(name_of(path)); }

bool is_log_file(std::string_view path) {
  return is_event_path(path) || is_projector_config(path) || is_profile_file(path);
}

std::string run_of(std::string_view path) {
  const std::string_view folder =
      folder_of(is_in_profile_plugin(path) ? path.substr(0, path.rfind("plugins/profile/")) : path);
  return folder.empty() ? "." : std::string(folder);
}

Strings projector_assets(std::string_view config_path, std::string_view config_text) {
  Strings assets;
  // `model_checkpoint_path` is left out, because checkpoints are never copied.
  for (const std::string_view key : {"tensor_path", "metadata_path", "image_path", "bookmarks_path"}) {
    for (std::size_t at = config_text.find(key); at != std::string_view::npos;
         at = config_text.find(key, at + 1)) {
      const std::size_t open = config_text.find_first_not_of(": \t", at + key.size());
      if (open == std::string_view::npos || (config_text[open] != '"' && config_text[open] != '\'')) continue;
      const std::string value = unquoted(config_text.substr(open));
      if (value.empty() || value.starts_with('/') || contains(split(value, '/'), "..") ||
          contains(value, '\0'))
        continue;
      assets.push_back(join_path(folder_of(config_path), normal_path(value).substr(1)));
    }
  }
  return assets;
}

bool names_checkpoint_tensor(std::string_view config_text) {
  const auto count = [config_text](std::string_view key) {
    int found = 0;
    for (std::size_t at = config_text.find(key); at != std::string_view::npos;
         at = config_text.find(key, at + 1))
      ++found;
    return found;
  };
  return count("tensor_name:") > count("tensor_path:");
}

}  // namespace tbhub::events
