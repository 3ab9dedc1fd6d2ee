#include "agent/sync/stores/bucket.hpp"

#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "agent/sync/stores/rclone_translation.hpp"
#include "common/base/crypto.hpp"
#include "common/base/paths.hpp"
#include "common/http/url.hpp"
#include "common/metrics/metrics.hpp"

namespace tbhub::agent {
namespace {

constexpr std::int64_t kKeysPerPage = 1000;
/// rclone itself gives up on a silent store. This timeout is for a store that trickles.
constexpr Duration kTransferTimeout = 6h;
constexpr Duration kDiagnosisTimeout = 30s;
/// With more than one try, a fault in one part of a large upload does not fail it all. It also repeats a
/// first request that went to the wrong region, from which rclone learns the right one.
constexpr int kUploadTries = 3;

std::string error_text(const http::Response& response) {
  const Json body = Json::parse(response.body, nullptr, false);
  return body.is_object() ? body.value("error", "") : "";
}

ListedObject object_from(const Json& entry, std::string key) {
  return {.key = std::move(key),
          .is_folder = entry.at("IsDir"),
          .size = entry.at("Size"),
          .modified_at = parse_time(entry.value("ModTime", "")).value_or(Time()),
          .hash = entry.contains("Hashes") ? entry["Hashes"].value("md5", "") : ""};
}

/// Converts each entry as it is parsed, because a JSON tree of them all would take ten times the memory.
std::vector<ListedObject> objects_in(const std::string& body, const std::string& prefix) {
  std::vector<ListedObject> objects;
  const std::size_t skipped = prefix.empty() ? 0 : prefix.size() + 1;
  std::ignore = Json::parse(body, [&](int depth, Json::parse_event_t event, const Json& entry) {
    if (depth != 2 || event != Json::parse_event_t::object_end) return true;
    const auto& path = entry.at("Path").get_ref<const std::string&>();
    if (path.size() <= skipped) return false;
    objects.push_back(object_from(entry, path.substr(skipped)));
    return false;
  });
  return objects;
}

}  // namespace

void count_store_requests(std::int64_t count) {
  static const metrics::Counter counter("agent_store_requests_total", "Requests to object stores.");
  counter.add(count);
}

void Bucket::count(std::int64_t requests) {
  requests_ += requests;
  count_store_requests(requests);
}

Bucket::Bucket(std::shared_ptr<SharedRclone> rclone, protocol::Store store, std::string uri)
    : shared_rclone_(std::move(rclone)),
      store_(std::move(store)),
      uri_(std::move(uri)),
      parts_(protocol::split_uri(uri_).value()) {}

Rclone& Bucket::rclone() {
  const Lock lock(mutex_);
  if (!rclone_) rclone_ = shared_rclone_->get();
  return *rclone_;
}

std::string Bucket::filesystem(const std::stop_token& stop, std::string_view options) {
  if (!store_.covers(uri_)) {
    throw Error(Code::PermissionDenied, "{} is under none of the master's stores", quote(uri_));
  }
  return fmt::format("{}{}:{}", rclone().remote_for(remote_definition(store_), stop), options, parts_.bucket);
}

void Bucket::fail(const http::Response& response, const std::string& key) {
  const Error error = explain_failure(error_text(response), store_, join_path(uri_, key));
  if (error.code() == Code::Unauthenticated) rclone().reread_credentials();
  throw Error(error);
}

ListReply Bucket::list(const ListRequest& request, const std::stop_token& stop) {
  const Json group{{"group", random_uuid()}};
  const Json arguments{{"fs", filesystem(stop)},
                       {"remote", join_path(parts_.key, request.folder)},
                       {"opt",
                        {{"recurse", request.deep},
                         {"filesOnly", request.deep},
                         {"noMimeType", true},
                         {"showHash", request.hashes},
                         {"hashTypes", request.hashes ? Strings{"md5"} : Strings()}}},
                       {"_filter", {{"IncludeRule", request.patterns}}},
                       {"_group", group["group"]}};
  count(1);
  const http::Response response = rclone().call("operations/list", arguments, {kTransferTimeout, stop});
  if (response.status != 200) fail(response, "");

  ListReply reply{objects_in(response.body, parts_.key)};
  reply.keys = parse_json(rclone().call("core/stats", group, {.stop = stop}).body)
                   .value("listed", std::ssize(reply.objects));
  rclone().call("core/stats-delete", group, {.stop = stop});
  reply.pages = std::max<std::int64_t>(1, (reply.keys + kKeysPerPage - 1) / kKeysPerPage);
  count(reply.pages - 1);
  return reply;
}

std::optional<ListedObject> Bucket::look_up(const std::string& key, const std::stop_token& stop) {
  const Json arguments{{"fs", filesystem(stop)},
                       {"remote", join_path(parts_.key, key)},
                       {"opt", {{"filesOnly", true}, {"noMimeType", true}, {"hashTypes", Strings{"md5"}}}}};
  count(1);
  const http::Response response = rclone().call("operations/stat", arguments, {kTransferTimeout, stop});
  if (response.status != 200) fail(response, key);
  const Json item = parse_json(response.body).value("item", Json());
  return item.is_null() ? std::nullopt : std::optional(object_from(item, key));
}

bool Bucket::read(const std::string& key, std::int64_t offset, std::int64_t length,
                  const std::function<void(std::string_view)>& take, const std::stop_token& stop) {
  // rclone serves no URL with a line break in it, under any encoding. With `encoding=None`, it translates
  // U+240A, its own escape, into a line break in the key.
  const std::string path = join_path(parts_.key, key);
  const std::string escaped = boost::replace_all_copy(path, "\n", "\u240a");
  const std::string remote = filesystem(stop, escaped == path ? "" : ",encoding=None");
  const http::Request request{
      .target = http::percent_encode(fmt::format("/[{}]/{}", remote, escaped)),
      .headers = {{"Range", fmt::format("bytes={}-{}", offset, offset + length - 1)}}};
  count(2);  // rclone looks the object up first.
  const http::Response response = rclone().send(request, {kTransferTimeout, stop, take});
  if (response.status == 206) return true;
  if (error_text(response).ends_with("object not found")) return false;
  if (!error_text(response).empty()) fail(response, key);

  // If rclone finds an object but cannot open it, it answers a bare 404. This other way to read tells the
  // cause.
  const Json first_byte{{"Key", "Range"}, {"Value", "bytes=0-0"}};
  const Json arguments{{"fs", remote},
                       {"remote", escaped},
                       {"hashType", "md5"},
                       {"download", true},
                       {"_config", {{"DownloadHeaders", Json::array({first_byte})}, {"MaxTransfer", kMiB}}}};
  count(2);
  const http::Response diagnosis =
      rclone().call("operations/hashsumfile", arguments, {kDiagnosisTimeout, stop});
  const std::string cause = error_text(diagnosis);
  if (cause.ends_with("object not found")) return false;
  if (cause.find("failed to open") != std::string::npos) fail(diagnosis, key);
  throw Error(Code::Unavailable, "{}: a read failed once; it is tried again", quote(join_path(uri_, key)));
}

void Bucket::write(const std::string& key, const Fd& file, const std::stop_token& stop) {
  // Without a store, rclone would write with the agent's own cloud identity.
  if (store_.prefix.empty())
    throw Error(Code::PermissionDenied, "the master's config has no store for {} any more", quote(uri_));
  // rclone reads the file by its descriptor, because a job could replace any name with a symlink. The options
  // skip all checks, so that the credentials need only the right to put objects.
  const Json arguments{
      {"srcFs", fmt::format(":local,copy_links,no_check_updated:/proc/{}/fd", getpid())},
      {"srcRemote", std::to_string(file.get())},
      {"dstFs", filesystem(stop, ",no_check_bucket,no_check_container,no_head,bucket_policy_only")},
      {"dstRemote", join_path(parts_.key, key)},
      {"_config",
       {{"NoCheckDest", true},
        {"IgnoreChecksum", true},
        {"IgnoreSize", true},
        {"LowLevelRetries", kUploadTries}}}};
  count(1);
  const http::Response response = rclone().call("operations/copyfile", arguments, {kTransferTimeout, stop});
  if (response.status != 200) fail(response, key);
}

void Bucket::delete_folder(const std::string& folder) {
  // Unlike a purge, a delete leaves the old versions in a bucket that keeps them.
  const Json arguments{{"fs", join_path(filesystem({}), join_path(parts_.key, folder))}};
  const http::Response response =
      rclone().call("operations/delete", arguments, {.timeout = kTransferTimeout});
  if (response.status != 200 && !error_text(response).ends_with("directory not found"))
    fail(response, folder);
}

}  // namespace tbhub::agent
