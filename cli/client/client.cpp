#include "cli/client/client.hpp"

#include <nlohmann/json.hpp>

#include "cli/client/authorities.hpp"
#include "cli/client/terminal.hpp"
#include "common/base/crypto.hpp"
#include "common/base/process.hpp"

namespace tbhub::cli {
namespace {

constexpr int kUsualPort = 8080;
/// Fewer characters would fit some ID by chance.
constexpr std::size_t kLeastIdBeginning = 6;
constexpr Duration kProbeLimit = 2s;

/// Another machine gets plain HTTP only if that is asked for, and never one whose authority is pinned.
std::vector<http::Address> parse_masters(const std::string& text) {
  std::vector<http::Address> masters = http::parse_addresses(text, kUsualPort);
  const std::vector<std::string_view> urls = split(text, ',');
  for (std::size_t i = 0; i < masters.size(); ++i) {
    http::Address& master = masters[i];
    const bool may_be_plain =
        lower(trim(urls.at(i))).starts_with("http://") && pinned_authority(master).empty();
    master.tls = master.tls || !(may_be_plain || http::is_loopback(master.host));
  }
  return masters;
}

}  // namespace

Path saved_login_file() { return user_state_directory() / "login.json"; }

bool has(const Json& object, const char* field) { return !object.at(field).get<std::string>().empty(); }

Client::Client(const ClientOptions& options) : token_(trim(environment("TBHUB_TOKEN"))) {
  std::vector<Login> known;
  for (const std::optional<Login>& login : {load_login(saved_login_file()), find_running_dev()}) {
    if (login) known.push_back(*login);
  }
  std::string master = options.master.empty() ? environment("TBHUB_MASTER") : options.master;
  if (master.empty() && known.empty()) {
    throw Error(Code::FailedPrecondition,
                "no master is known; run `tbhub login URL`, set TBHUB_MASTER, or start `tbhub dev`");
  }
  masters_ = parse_masters(master.empty() ? known.front().url : master);
  std::string trusted = options.cert_file.empty() ? environment("TBHUB_MASTER_CERT_FILE") : options.cert_file;
  if (!trusted.empty()) trusted = std::filesystem::absolute(trusted);
  // A saved token goes only to the masters that it was saved for.
  for (const Login& login : known) {
    const std::vector<http::Address> theirs = parse_masters(login.url);
    if (!std::ranges::all_of(masters_, [&theirs](const http::Address& one) { return contains(theirs, one); }))
      continue;
    if (token_.empty()) token_ = login.token;
    if (trusted.empty()) trusted = login.cert_file;
  }
  cert_file_ = trusted;
  choose_trust();
}

void Client::choose_trust() {
  for (http::Address& address : masters_)
    address.trust.ca_file = cert_file_.empty() ? pinned_authority(address) : cert_file_;
}

void Client::get_to_know_masters(const std::string& fingerprint) {
  if (!fingerprint.empty()) cert_file_.clear();
  Strings problems;
  for (http::Address& address : masters_) {
    try {
      address = get_to_know(address, fingerprint);
      if (!address.tls || !cert_file_.empty() || pinned_authority(address).empty()) continue;
      // The others are of the same cluster, and one of them may be down.
      for (http::Address& other : masters_) {
        other.tls = true;
        if (pinned_authority(other).empty()) pin_authority(other, read_file(pinned_authority(address)));
      }
    } catch (const Error& error) {
      if (error.code() != Code::Unavailable) throw;
      problems.emplace_back(error.what());
    }
  }
  if (problems.size() == masters_.size()) throw Error(Code::Unavailable, "{}", join(problems, "; "));
  choose_trust();
}

std::string Client::url() const {
  Strings urls;
  for (const http::Address& address : masters_) urls.push_back(address.url());
  return join(urls, ",");
}

const http::Address& Client::find_master() const {
  if (masters_.size() == 1) return masters_.front();
  const http::Address* answering = nullptr;
  Strings problems;
  for (const http::Address& address : masters_) {
    try {
      if (http::fetch(address, {.target = "/readyz"}, {kProbeLimit}).status == 200) return address;
      if (answering == nullptr) answering = &address;
    } catch (const Error& error) {
      problems.emplace_back(error.what());
    }
  }
  if (answering == nullptr) throw Error(Code::Unavailable, "{}", join(problems, "; "));
  return *answering;
}

http::Response Client::send(std::string method, const std::string& path, std::string body,
                            const http::FetchOptions& options, const std::string& idempotency_key) const {
  http::Request request{.method = std::move(method), .target = "/api/v1" + path, .body = std::move(body)};
  request.headers.add("Authorization", "Bearer " + token_);
  request.headers.add("Content-Type", "application/json");
  if (!idempotency_key.empty()) request.headers.add("Idempotency-Key", idempotency_key);
  const bool is_repeatable = !idempotency_key.empty() || (request.method == "GET" && !options.on_body);
  for (std::size_t tries = 1;; ++tries) {
    if (chosen_ == nullptr) chosen_ = &find_master();
    try {
      http::Response response = http::fetch(*chosen_, request, options);
      if (response.status != 200) throw http::error_of(response);
      return response;
    } catch (const http::Distrusted& error) {
      throw Error(Code::PermissionDenied, "{}; run `tbhub login`, or set TBHUB_MASTER_CERT_FILE",
                  error.what());
    } catch (const Error& error) {
      if (error.code() != Code::Unavailable) throw;
      chosen_ = nullptr;
      if (!is_repeatable || tries == masters_.size()) throw;
    }
  }
}

std::string Client::get_text(const std::string& path) const { return send("GET", path, "", {}).body; }

void Client::download(const std::string& path, const std::function<void(std::string_view)>& take) const {
  send("GET", path, "", {.timeout = {}, .on_body = take});
}

Json Client::get(const std::string& path) const { return parse_json(get_text(path)); }

Json Client::put(const std::string& path, const Json& body) const {
  return parse_json(send("PUT", path, dump_json(body), {}).body);
}

Json Client::post(const std::string& path, const Json& body) const {
  return parse_json(send("POST", path, dump_json(body), {}).body);
}

Json Client::post_once(const std::string& path, const Json& body) const {
  return parse_json(send("POST", path, dump_json(body), {}, random_uuid()).body);
}

Json Client::patch(const std::string& path, const Json& body) const {
  return parse_json(send("PATCH", path, dump_json(body), {}).body);
}

Json Client::remove(const std::string& path) const {
  return parse_json(send("DELETE", path, "", {.timeout = 65s}).body);
}

void Client::read_log(const std::string& path, const std::function<bool(const Json&)>& on_line) const {
  LineSplitter lines(kMiB);
  std::stop_source enough;
  const auto on_body = [&](std::string_view bytes) {
    for (const std::string& line : lines.feed(bytes)) {
      if (!enough.stop_requested() && !on_line(parse_json(line).at("result"))) enough.request_stop();
    }
  };
  try {
    send("GET", path, "", {{}, enough.get_token(), on_body});
  } catch (const Error&) {
    if (!enough.stop_requested()) throw;
  }
}

void Client::print_log(const std::string& path, bool as_json) const {
  read_log(path, [as_json](const Json& line) {
    const std::string message = line.at("message");
    print(as_json ? dump_json(line) : message.substr(0, message.size() - 1));
    return true;
  });
}

std::string Client::owner_query(bool everyones) const {
  return everyones
             ? ""
             : "?users=" + http::percent_encode(get("/me").at("user").at("username").get<std::string>());
}

void Client::require_id_beginning(const std::string& reference, std::string_view kind) const {
  if (reference.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) return;
  const std::string advice =
      fmt::format("give the {}'s name or ID, which `tbhub {}list` shows", kind, kind == "job" ? "job " : "");
  const bool is_number = parse_integer(reference).has_value();
  if (reference.size() < kLeastIdBeginning) {
    throw Error(Code::InvalidArgument, "{} names no {}, as {}; {}", quote(reference), kind,
                is_number ? "a number stands for an experiment"
                          : fmt::format("the beginning of an ID needs {} characters", kLeastIdBeginning),
                advice);
  }
  if (!is_number) return;
  try {
    std::ignore = get("/experiments/" + reference);
  } catch (const Error& error) {
    if (error.code() == Code::NotFound) return;
    throw;
  }
  throw Error(Code::InvalidArgument, "{} is the ID of an experiment; {}, or more of that ID", reference,
              advice);
}

std::string Client::board_id(const std::string& reference) const {
  if (looks_like_uuid(reference)) return http::percent_encode(lower(reference));
  const std::string wanted = lower(reference);
  require_id_beginning(wanted, "board");
  const Json listing = get("/tensorboards?search=" + http::percent_encode(wanted));
  Strings matches;
  for (const Json& board : listing.at("tensorboards")) {
    const std::string id = board.at("id");
    if (board.at("name") == wanted || id.starts_with(wanted)) matches.push_back(id);
  }
  if (matches.empty())
    throw Error(Code::NotFound, "no board has the name or ID {}; `tbhub list` shows them", quote(reference));
  if (matches.size() > 1) {
    throw Error(Code::InvalidArgument, "{} fits {} boards, such as {} and {}; give more of the ID",
                quote(reference), matches.size(), matches[0], matches[1]);
  }
  return matches.front();
}

int Client::user_id(const std::string& name) const {
  return get(name.empty() ? "/me" : fmt::format("/users/{}/by-username", http::percent_encode(name)))
      .at("user")
      .at("id");
}

int Client::workspace_id(const std::string& name) const {
  const Json found = get("/workspaces?nameCaseSensitive=" + http::percent_encode(name)).at("workspaces");
  if (name.empty() || found.empty())
    throw Error(Code::NotFound, "there is no workspace {}; `tbhub workspace list` shows yours", quote(name));
  return found.at(0).at("id");
}

}  // namespace tbhub::cli
