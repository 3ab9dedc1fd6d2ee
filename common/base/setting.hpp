#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"

namespace tbhub {

/// One value of a YAML or JSON document, with the place that it came from.
struct SettingNode {
  enum class Kind : std::uint8_t { Absent, Scalar, List, Map };
  Kind kind = Kind::Absent;
  std::string key;
  std::string scalar;
  std::vector<SettingNode> children;
  int line = 0;
  /// A quoted scalar is text even if it looks like a number.
  bool quoted = false;
};

/// Reads what people write, in config files and in API requests alike. Keys match in any case and
/// with or without `_` and `-`; numbers may be quoted; null means absent. Every failure is an `Error`
/// that names the file, line and key. Each getter takes the value to use if the key is absent.
class Setting {
 public:
  static Setting from_yaml_file(const std::filesystem::path& file);
  static Setting from_yaml(const std::string& text, const std::string& file_name);
  static Setting from_json(const Json& value);

  /// Requires a map with no keys but these, and none twice. `ignored` are known keys that have no effect.
  void allow_keys(const std::vector<std::string_view>& keys,
                  const std::vector<std::string_view>& ignored = {}) const;
  /// Notes that this value, if there is one, has no effect.
  void ignore() const;
  /// The paths of what was ignored so far, in the whole document.
  [[nodiscard]] const Strings& ignored() const { return document_->ignored; }
  /// Converts to JSON. YAML's unquoted scalars become the numbers and booleans that they look like.
  [[nodiscard]] Json to_json() const;
  static bool same_key(std::string_view a, std::string_view b);
  Setting operator[](std::string_view key) const;
  /// Returns a list's items. A lone value counts as a list of one.
  [[nodiscard]] std::vector<Setting> items() const;

  [[nodiscard]] bool present() const { return node_->kind != SettingNode::Kind::Absent; }
  [[nodiscard]] bool is_map() const { return node_->kind == SettingNode::Kind::Map; }
  /// Fails if the key is written with no value, as when its last item is commented out. Use this for a key
  /// that restricts something, where treating it as absent would lift the restriction.
  [[nodiscard]] Setting not_blank() const;

  [[nodiscard]] std::string text(std::string_view fallback = {}) const;
  [[nodiscard]] std::string required_text() const;
  [[nodiscard]] Strings texts() const;
  [[nodiscard]] std::string choice(const std::vector<std::string_view>& choices,
                                   std::string_view fallback) const;
  [[nodiscard]] bool boolean(bool fallback) const;
  [[nodiscard]] int integer(int fallback, int least, int most) const;
  [[nodiscard]] double number(double fallback, double least, double most) const;
  [[nodiscard]] Duration duration(Duration fallback, Duration least = {}) const;
  /// Reads a duration after which something is deleted or killed. A value other than zero needs a unit, and
  /// `M` is refused because it could mean months or minutes.
  [[nodiscard]] Duration time_limit(Duration fallback) const;
  /// Like `time_limit`, for a key whose value is often months. It refuses `m` too.
  [[nodiscard]] Duration long_time_limit(Duration fallback) const;
  [[nodiscard]] std::int64_t size(std::int64_t fallback, std::int64_t least) const;
  /// Reads the path of a file or folder. A relative path starts at the config file's folder.
  [[nodiscard]] std::filesystem::path file(const std::filesystem::path& fallback = {}) const;
  [[nodiscard]] Strings absolute_paths() const;
  /// Reads a secret from this map's `key`, else from the file that `key_file` names, else from the variable
  /// `TBHUB_SECTION_KEY`.
  [[nodiscard]] std::string secret(std::string_view key) const;

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  struct Document {
    std::string file_name;
    SettingNode root;
    mutable Strings ignored;
  };
  Setting(std::string file_name, SettingNode root);
  [[nodiscard]] Setting child(const SettingNode& node, std::string path) const;
  [[noreturn]] void expected(std::string_view what) const;

  std::shared_ptr<const Document> document_;
  const SettingNode* node_;
  std::string path_;
  int line_ = 0;
};

}  // namespace tbhub
