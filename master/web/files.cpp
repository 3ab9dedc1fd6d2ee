#include "master/web/files.hpp"

#include <map>

#include "common/base/crypto.hpp"
#include "common/base/embedded.hpp"
#include "common/base/gzip.hpp"
#include "common/base/paths.hpp"

namespace tbhub::master {
std::vector<EmbeddedFile> web_files();
std::vector<EmbeddedFile> ui_files();
std::vector<EmbeddedFile> wheel_files();
}  // namespace tbhub::master

namespace tbhub::master::web {
namespace {

struct Files {
  Files() {
    std::string all;
    for (const std::vector<EmbeddedFile>& group : {web_files(), ui_files()}) {
      for (const auto& [name, content] : group) {
        by_name[name] = {content, gzip(content)};
        all += content;
      }
    }
    edition = digest(all).substr(0, 12);
  }

  struct File {
    std::string_view plain;
    std::string compressed;
  };
  std::map<std::string_view, File> by_name;
  std::string edition;
};

const Files& files() {
  static const Files all;
  return all;
}

const char* media_type(std::string_view name) {
  if (name.ends_with(".svg")) return "image/svg+xml";
  return name.ends_with(".js") ? "text/javascript; charset=utf-8" : "text/css; charset=utf-8";
}

}  // namespace

std::string static_name(std::string_view name) { return fmt::format("{}/{}", files().edition, name); }

http::Response static_file(std::string_view path, bool compressed) {
  const std::string_view name = name_of(path);
  const auto found = files().by_name.find(name);
  if (found == files().by_name.end()) throw Error(Code::NotFound, "there is no file {}", quote(name));
  // During an upgrade, a page of one master may ask another.
  const bool is_current = path == static_name(name);
  http::Response response{
      .headers = {{"Content-Type", media_type(name)},
                  {"Cache-Control", is_current ? "max-age=31536000, immutable" : "no-store"},
                  {"Vary", "Accept-Encoding"},
                  {"X-Content-Type-Options", "nosniff"}},
      .body = compressed ? found->second.compressed : std::string(found->second.plain)};
  if (compressed) response.headers.add("Content-Encoding", "gzip");
  return response;
}

std::string_view wheel_name() { return wheel_files().front().name; }

http::Response wheel_file(std::string_view name) {
  if (name != wheel_name())
    throw Error(Code::NotFound, "this master's Python package is at /python/{}", wheel_name());
  return {.headers = {{"Content-Type", "application/zip"}, {"Cache-Control", "no-cache"}},
          .body = std::string(wheel_files().front().content)};
}

Strings module_names() {
  Strings names;
  for (const EmbeddedFile& file : ui_files()) {
    if (file.name.ends_with(".js") && file.name != "types.js") names.emplace_back(file.name);
  }
  return names;
}

}  // namespace tbhub::master::web
