#include "agent/gateway/tree_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "common/base/gzip.hpp"
#include "common/base/json.hpp"
#include "common/base/paths.hpp"
#include "common/http/url.hpp"
#include "common/protocol/upload.hpp"

namespace tbhub::agent {
namespace {

http::Response list_tree(const Path& tree) {
  Json files = Json::array();
  for (const auto& entry : std::filesystem::recursive_directory_iterator(tree)) {
    struct stat status{};
    if (lstat(entry.path().c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
      continue;
    const std::string path = entry.path().lexically_relative(tree);
    if (const std::string_view problem = protocol::upload_path_problem(path); !problem.empty())
      throw Error(Code::FailedPrecondition, "{} cannot be kept, as {}; rename it, or exclude its run",
                  quote(path), problem);
    if (files.size() == protocol::kMaxUploadFiles)
      throw Error(Code::FailedPrecondition, "a snapshot may have {} files; take one of fewer runs",
                  protocol::kMaxUploadFiles);
    // A file in a tree only grows, and any other change makes a new one.
    files.push_back({{"path", path}, {"size", status.st_size}, {"version", std::to_string(status.st_ino)}});
  }
  return http::json_response(dump_json(files));
}

http::Response read_from_tree(const Path& tree, const http::Query& query) {
  const std::string path = query.get("path");
  const std::int64_t size = parse_integer(query.get("size")).value_or(0);
  if (!protocol::upload_path_problem(path).empty() || size <= 0 || size > protocol::kMaxBatchBytes)
    throw Error(Code::InvalidArgument, "no such piece of {} can be read", quote(path));
  const Fd file(open((tree / path).c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  std::string bytes;
  if (file && fstat(file.get(), &status) == 0 && std::to_string(status.st_ino) == query.get("version"))
    bytes = read_at(file, parse_integer(query.get("offset")).value_or(0), static_cast<std::size_t>(size));
  if (std::ssize(bytes) != size)
    throw Error(Code::FailedPrecondition, "{} was replaced or deleted while it was being copied",
                quote(path));
  return {.body = gzip(bytes, Effort::Fastest)};
}

}  // namespace

http::Response answer_for_tree(const Path& tree, const http::Request& request) try {
  const http::Query query(request.query());
  return query.get("path").empty() ? list_tree(tree) : read_from_tree(tree, query);
} catch (const Error& error) {
  return http::error_response(error);
} catch (const std::exception& error) {
  return http::error_response(Error(Code::Unavailable, "the board's files cannot be read: {}", error.what()));
}

}  // namespace tbhub::agent
