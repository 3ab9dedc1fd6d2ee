#include "common/protocol/privacy.hpp"

#include "common/base/paths.hpp"
#include "common/protocol/json.hpp"

namespace tbhub::protocol {

std::string encode(const VisibilityQuestion& question) { return dump_json(question); }

VisibilityQuestion decode_visibility_question(std::string_view text) {
  return parse_json(text, kMaxSentValues).get<VisibilityQuestion>();
}

std::vector<bool> decode_visibility_answer(std::string_view text) {
  return parse_json(text).get<std::vector<bool>>();
}

std::string_view PersonalFolders::holding(std::string_view path) const {
  if (root.empty() || !path.starts_with(root)) return {};
  // A root such as `s3://` has its slash already.
  std::size_t end = root.size() - (root.ends_with('/') ? 1 : 0);
  for (int level = 0; level < depth; ++level) {
    if (end == path.size() || path[end] != '/') return {};
    end = std::min(path.find('/', end + 1), path.size());
  }
  return path.substr(0, end);
}

bool is_uuid(std::string_view name) {
  constexpr std::size_t kLength = 36;
  return name.size() == kLength && name[8] == '-' &&
         name.find_first_not_of("0123456789abcdef-") == std::string::npos;
}

std::string_view deepest_owned_folder(std::string_view path, const PersonalFolders& personal) {
  const std::string_view users = personal.holding(path);
  for (; path.size() > users.size(); path = folder_of(path)) {
    if (is_uuid(name_of(path)) || folder_of(path).ends_with("/tensorboard/experiment")) return path;
  }
  return users;
}

}  // namespace tbhub::protocol
