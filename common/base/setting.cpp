#include "common/base/setting.hpp"

#include <charconv>
#include <cmath>

#include "common/base/error.hpp"
#include "common/base/files.hpp"
#include "common/base/paths.hpp"
#include "common/base/process.hpp"

namespace tbhub {
namespace {

using Kind = SettingNode::Kind;

std::string plain_key(std::string_view key) {
  std::string plain = lower(trim(key));
  std::erase_if(plain, [](char c) { return c == '_' || c == '-'; });
  return plain;
}

std::string listed(const std::vector<std::string_view>& words) {
  return join(Strings(words.begin(), words.end()), ", ");
}

std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

/// Whether the text is one number with that letter after it.
bool is_count_of(char unit, std::string_view text) {
  return text.ends_with(unit) && parse_number(text.substr(0, text.size() - 1));
}

std::string months_or_minutes(std::string_view text) {
  return fmt::format("{} could be months or minutes; write months as days, such as 90d, and minutes as 90min",
                     quote(text));
}

}  // namespace

Setting::Setting(std::string file_name, SettingNode root)
    : document_(std::make_shared<Document>(Document{std::move(file_name), std::move(root)})),
      node_(&document_->root),
      line_(node_->line) {}

Setting Setting::child(const SettingNode& node, std::string path) const {
  Setting result = *this;
  result.node_ = &node;
  result.path_ = std::move(path);
  if (node.line > 0) result.line_ = node.line;
  return result;
}

void Setting::fail(std::string_view problem) const {
  std::string place = document_->file_name;
  if (!place.empty()) place += fmt::format(":{}: ", std::max(line_, 1));
  if (!path_.empty()) place += path_ + ": ";
  throw Error(Code::InvalidArgument, "{}{}", place, problem);
}

void Setting::expected(std::string_view what) const {
  std::string found = quote(node_->scalar);
  if (node_->kind == Kind::List) found = "a list";
  if (node_->kind == Kind::Map) found = "a map";
  fail(fmt::format("expected {}, not {}", what, found));
}

void Setting::allow_keys(const std::vector<std::string_view>& keys,
                         const std::vector<std::string_view>& ignored) const {
  if (present() && !is_map()) fail(fmt::format("expected a map with keys such as {}", listed(keys)));
  Strings allowed;
  std::vector<std::string_view> known = keys;
  known.insert(known.end(), ignored.begin(), ignored.end());
  std::ranges::transform(known, std::back_inserter(allowed), plain_key);
  Strings seen;
  for (const SettingNode& node : node_->children) {
    const std::string key = plain_key(node.key);
    if (!contains(allowed, key)) {
      // A key that has an effect is the better guess, if the word is a part of it.
      std::string_view guess = nearest(node.key, keys);
      if (guess.find(node.key) == std::string_view::npos) guess = nearest(node.key, known);
      child(node, path_)
          .fail(fmt::format("unknown key {}; did you mean '{}'? The valid keys are {}", quote(node.key),
                            guess, listed(keys)));
    }
    if (contains(seen, key)) {
      child(node, path_).fail(fmt::format("the key {} is given twice; keep one", quote(node.key)));
    }
    seen.push_back(key);
  }
  for (const std::string_view key : ignored) (*this)[key].ignore();
}

void Setting::ignore() const {
  if (present() && !contains(document_->ignored, path_)) document_->ignored.push_back(path_);
}

bool Setting::same_key(std::string_view a, std::string_view b) { return plain_key(a) == plain_key(b); }

Setting Setting::operator[](std::string_view key) const {
  static const SettingNode absent;
  if (present() && !is_map()) expected("a map");
  const std::string wanted = plain_key(key);
  const auto found =
      std::ranges::find(node_->children, wanted, [](const SettingNode& node) { return plain_key(node.key); });
  return child(found == node_->children.end() ? absent : *found,
               path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key));
}

Setting Setting::not_blank() const {
  const bool is_written = !node_->key.empty();
  if (is_written && (!present() || (node_->kind == Kind::Scalar && trim(node_->scalar).empty())))
    fail("it has no value; give it one, or remove the key if you mean the default");
  return *this;
}

std::vector<Setting> Setting::items() const {
  if (!present()) return {};
  if (node_->kind != Kind::List) return {*this};
  std::vector<Setting> result;
  result.reserve(node_->children.size());
  for (const SettingNode& node : node_->children) {
    result.push_back(child(node, fmt::format("{}[{}]", path_, result.size())));
  }
  return result;
}

std::string Setting::text(std::string_view fallback) const {
  if (!present()) return std::string(fallback);
  if (node_->kind != Kind::Scalar) expected("a single value");
  // PostgreSQL and system calls would silently cut the text off at a NUL.
  if (node_->scalar.find('\0') != std::string::npos) fail("the text holds a NUL character; remove it");
  return node_->scalar;
}

std::string Setting::required_text() const {
  std::string value = text();
  if (value.empty()) fail("a value is required");
  return value;
}

Strings Setting::texts() const {
  Strings values;
  for (const Setting& item : items()) values.push_back(item.text());
  return values;
}

std::string Setting::choice(const std::vector<std::string_view>& choices, std::string_view fallback) const {
  std::string value = lower(trim(text(fallback)));
  if (!contains(choices, value)) expected("one of " + listed(choices));
  return value;
}

bool Setting::boolean(bool fallback) const {
  if (!present()) return fallback;
  const std::string value = lower(trim(text()));
  if (contains(Strings{"true", "yes", "on", "1"}, value)) return true;
  if (contains(Strings{"false", "no", "off", "0"}, value)) return false;
  expected("true or false");
}

int Setting::integer(int fallback, int least, int most) const {
  if (!present()) return fallback;
  const std::optional<double> value = parse_number(text());
  if (!value || *value != std::floor(*value) || *value < least || *value > most) {
    expected(fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<int>(*value);
}

double Setting::number(double fallback, double least, double most) const {
  if (!present()) return fallback;
  const std::optional<double> value = parse_number(text());
  if (!value || *value < least || *value > most) expected(fmt::format("a number from {} to {}", least, most));
  return *value;
}

Duration Setting::duration(Duration fallback, Duration least) const {
  if (!present()) return fallback;
  const std::optional<Duration> value = parse_duration(text());
  if (!value) expected("seconds, or a duration such as 30s, 5m or 1h30m");
  if (*value < least) expected("at least " + format_duration(least));
  return *value;
}

Duration Setting::time_limit(Duration fallback) const {
  const Duration value = not_blank().duration(fallback);
  if (!present() || value == Duration::zero()) return value;
  const std::string written(trim(text()));
  if (parse_number(written)) fail(fmt::format("{0} has no unit; write {0}d, {0}h, {0}min or {0}s", written));
  if (is_count_of('M', written)) fail(months_or_minutes(written));
  return value;
}

Duration Setting::long_time_limit(Duration fallback) const {
  const Duration value = time_limit(fallback);
  if (value != Duration::zero() && is_count_of('m', trim(text()))) fail(months_or_minutes(trim(text())));
  return value;
}

std::int64_t Setting::size(std::int64_t fallback, std::int64_t least) const {
  if (!present()) return fallback;
  const std::optional<std::int64_t> value = parse_size(text());
  if (!value || *value < least) {
    expected(fmt::format("a size of at least {}, such as 512M or 4G", format_size(least)));
  }
  return *value;
}

std::filesystem::path Setting::file(const std::filesystem::path& fallback) const {
  if (!present()) return fallback;
  const std::string value = required_text();
  if (value.starts_with("~/")) return home_directory() / value.substr(2);
  const std::filesystem::path folder = std::filesystem::path(document_->file_name).parent_path();
  return normal_path(std::filesystem::absolute(folder / value).string());
}

Strings Setting::absolute_paths() const {
  Strings paths;
  for (const Setting& item : items()) {
    const std::string value = item.required_text();
    if (!value.starts_with('/')) item.expected("an absolute path");
    paths.push_back(normal_path(value));
  }
  return paths;
}

std::string Setting::secret(std::string_view key) const {
  const Setting inline_value = (*this)[key];
  const Setting from_file = (*this)[fmt::format("{}_file", key)];
  if (inline_value.present() && from_file.present()) {
    from_file.fail(fmt::format("{} is given too; keep one", inline_value.path_));
  }
  if (inline_value.present()) return inline_value.text();
  if (from_file.present()) {
    std::string value;
    try {
      value = read_secret_file(from_file.file());
    } catch (const std::system_error& error) {
      from_file.fail(error.what());
    }
    if (value.empty()) from_file.fail(fmt::format("{} is empty", from_file.file().string()));
    return value;
  }
  std::string variable = "TBHUB_" + upper(inline_value.path_);
  std::erase(variable, ']');
  std::ranges::replace_if(variable, [](char c) { return c == '.' || c == '['; }, '_');
  return environment(variable);
}

}  // namespace tbhub
