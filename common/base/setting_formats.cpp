// Turns YAML and JSON into the tree that `Setting` reads.

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>
#include <nlohmann/json.hpp>

#include <sstream>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/files.hpp"
#include "common/base/setting.hpp"

namespace tbhub {
namespace {

using Kind = SettingNode::Kind;

constexpr int kMaxYamlValues = 100000;

class YamlReader {
 public:
  explicit YamlReader(std::string file_name) : file_name_(std::move(file_name)) {}

  SettingNode read(const YAML::Node& yaml, int depth) {
    SettingNode node{.line = yaml.Mark().line + 1};
    // Aliases can form cycles, or multiply a small file into a huge tree.
    if (depth > kMaxNesting || ++values_ > kMaxYamlValues) {
      throw Error(Code::InvalidArgument, "{}:{}: more than {} levels or {} values, counting aliases",
                  file_name_, node.line, kMaxNesting, kMaxYamlValues);
    }
    if (yaml.IsScalar()) {
      node.kind = Kind::Scalar;
      node.scalar = yaml.Scalar();
      node.quoted = yaml.Tag() == "!";
    } else if (yaml.IsSequence()) {
      node.kind = Kind::List;
      for (const YAML::Node& item : yaml) node.children.push_back(read(item, depth + 1));
    } else if (yaml.IsMap()) {
      node.kind = Kind::Map;
      read_entries(yaml, depth, node.children);
    }
    return node;
  }

 private:
  void read_entries(const YAML::Node& map, int depth, std::vector<SettingNode>& entries) {
    std::vector<SettingNode> merged;
    for (const auto& entry : map) {
      SettingNode value = read(entry.second, depth + 1);
      value.key = entry.first.Scalar();
      value.line = entry.first.Mark().line + 1;
      if (value.key != "<<" || value.kind == Kind::Scalar) {
        entries.push_back(std::move(value));
      } else if (value.kind == Kind::List) {
        merged = std::move(value.children);
      } else {
        merged.push_back(std::move(value));
      }
    }
    for (SettingNode& defaults : merged) {
      for (SettingNode& entry : defaults.children) {
        if (std::ranges::count(entries, entry.key, &SettingNode::key) == 0)
          entries.push_back(std::move(entry));
      }
    }
  }

  std::string file_name_;
  int values_ = 0;
};

SettingNode read_json(const Json& value) {
  SettingNode node;
  if (value.is_structured()) {
    node.kind = value.is_array() ? Kind::List : Kind::Map;
    for (auto item = value.begin(); item != value.end(); ++item) {
      node.children.push_back(read_json(*item));
      if (value.is_object()) node.children.back().key = item.key();
    }
  } else if (!value.is_null()) {
    node.kind = Kind::Scalar;
    node.quoted = value.is_string();
    node.scalar = value.is_string() ? value.get<std::string>() : dump_json(value);
  }
  return node;
}

Json json_of(const SettingNode& node) {
  if (node.kind == Kind::Absent) return nullptr;
  if (node.kind == Kind::Scalar) {
    const Json typed = node.quoted ? Json() : Json::parse(lower(node.scalar), nullptr, false);
    return typed.is_number() || typed.is_boolean() ? typed : Json(node.scalar);
  }
  Json json = node.kind == Kind::Map ? Json::object() : Json::array();
  for (const SettingNode& child : node.children)
    (json.is_object() ? json[child.key] : json.emplace_back()) = json_of(child);
  return json;
}

/// At a comma outside any list, yaml-cpp finds empty documents without end, until memory runs out.
class ProgressCheck final : public YAML::EventHandler {
 public:
  static void run(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (ProgressCheck check; parser.HandleNextDocument(check);) continue;
  }

 private:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(position_, mark.pos) == mark.pos)
      throw YAML::ParserException(mark, "a stray character, such as a comma");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {
  }
  void OnMapEnd() override {}

  int position_ = -1;
};

}  // namespace

Setting Setting::from_yaml_file(const std::filesystem::path& file) {
  std::string text = read_file(file);
  // yaml-cpp reads a byte order mark and CRLF. It takes a lone CR for text, so a first comment would hide the
  // whole file without an error.
  if (!contains(text, '\n')) std::ranges::replace(text, '\r', '\n');
  return from_yaml(text, file.string());
}

Setting Setting::from_yaml(const std::string& text, const std::string& file_name) {
  std::vector<YAML::Node> documents;
  try {
    ProgressCheck::run(text);
    for (const YAML::Node& document : YAML::LoadAll(text)) {
      if (!document.IsNull()) documents.push_back(document);
    }
  } catch (const YAML::Exception& error) {
    throw Error(Code::InvalidArgument,
                "{}:{}: not valid YAML ({}); near this line, check the quotes, and indent with plain spaces, "
                "not tabs",
                file_name, error.mark.line + 1, error.msg);
  }
  if (documents.size() > 1) {
    throw Error(Code::InvalidArgument, "{}:{}: a second YAML document begins here; join the two into one",
                file_name, documents[1].Mark().line + 1);
  }
  return {file_name, documents.empty() ? SettingNode() : YamlReader(file_name).read(documents[0], 0)};
}

Setting Setting::from_json(const Json& value) { return {"", read_json(value)}; }

Json Setting::to_json() const { return json_of(*node_); }

}  // namespace tbhub
