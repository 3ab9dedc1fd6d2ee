#include "cli/client/client.hpp"

#include <nlohmann/json.hpp>

#include "cli/client/authorities.hpp"
#include "cli/client/saved_login.hpp"
#include "common/base/crypto.hpp"
#include "common/base/process.hpp"

namespace tbhub::cli {
namespace {

constexpr int kDefaultPort = 8080;
constexpr Duration kProbeTimeout = 2s;

/// A master on another machine gets plain HTTP only if its URL asks for that and no authority is pinned for
/// it.
std::vector<http::Address> parse_masters(const std::string& text) {
  std::vector<http::Address> masters = http::parse_addresses(text, kDefaultPort);
  const std::vector<std::string_view> urls = split(text, ',');
  for (std::size_t i = 0; i < masters.size(); ++i) {
    http::Address& master = masters[i];
    master.may_use_proxy = true;
    const bool may_be_plain =
        lower(trim(urls.at(i))).starts_with("http://") && pinned_authority(master).empty();
    master.tls = master.tls || !(may_be_plain || http::is_loopback(master.host));
  }
  return masters;
}

}  // namespace

bool has_text(const Json& object, const char* field) { return !object.at(field).get<std::string>().empty(); }

Client::Client(const ClientOptions& options) : token_(trim(environment("TBHUB_TOKEN"))) {
  const std::vector<Login> known = known_logins();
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

bool Client::is_own_dev() const {
  return std::ranges::any_of(find_running_devs(),
                             [this](const Login& dev) {
                               return parse_masters(dev.url).front().port == masters_.front().port;
                             }) &&
         http::is_loopback(masters_.front().host);
}

void Client::choose_trust() {
  for (http::Address& address : masters_)
    address.trust.ca_file = cert_file_.empty() ? pinned_authority(address) : cert_file_;
}

void Client::establish_trust(const std::string& fingerprint) {
  if (!fingerprint.empty()) cert_file_.clear();
  Strings problems;
  for (http::Address& address : masters_) {
    try {
      address = establish_trust_in(address, fingerprint);
      if (!address.tls || !cert_file_.empty() || pinned_authority(address).empty()) continue;
      // The other masters get the same pin, because they are of the same cluster and may be down now.
      for (http::Address& other : masters_) {
        other.tls = true;
        if (pinned_authority(other).empty()) pin_authority(other, read_file(pinned_authority(address)));
      }
    } catch (const Error& error) {
      if (!is_transient(error)) throw;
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
      if (http::fetch(address, {.target = "/readyz"}, {kProbeTimeout}).status == 200) return address;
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
    } catch (const http::UntrustedCertificate& error) {
      throw Error(Code::PermissionDenied, "{}; run `tbhub login`, or set TBHUB_MASTER_CERT_FILE",
                  error.what());
    } catch (const Error& error) {
      if (!is_transient(error)) throw;
      chosen_ = nullptr;
      if (!is_repeatable || tries == masters_.size()) throw;
    }
  }
}

std::string Client::get_text(const std::string& path) const { return send("GET", path, "", {}).body; }

void Client::download(const std::string& path, const std::function<void(std::string_view)>& take,
                      const std::stop_token& stop) const {
  send("GET", path, "", {.timeout = {}, .stop = stop, .on_body = take});
}

Json Client::get(const std::string& path, const std::stop_token& stop) const {
  return parse_json(send("GET", path, "", {.stop = stop}).body);
}

Json Client::put(const std::string& path, const Json& body) const {
  return parse_json(send("PUT", path, dump_json(body), {}).body);
}

Json Client::post(const std::string& path, const Json& body, const std::stop_token& stop) const {
  return parse_json(send("POST", path, dump_json(body), {.stop = stop}).body);
}

Json Client::post_bytes(const std::string& path, std::string body, Duration timeout,
                        const std::stop_token& stop) const {
  return parse_json(send("POST", path, std::move(body), {timeout, stop}).body);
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

std::string Client::owner_query(bool all_users) const {
  return all_users
             ? ""
             : "?users=" + http::percent_encode(get("/me").at("user").at("username").get<std::string>());
}

void Client::prefer_own(std::vector<Json>& objects) const {
  if (objects.size() < 2) return;
  const Json own_id = get("/me").at("user").at("id");
  const auto is_anothers = [&own_id](const Json& object) { return object.at("userId") != own_id; };
  if (!std::ranges::all_of(objects, is_anothers)) std::erase_if(objects, is_anothers);
}

void Client::require_own(const Json& object, std::string_view kind) const {
  if (object.at("userId") == get("/me").at("user").at("id")) return;
  const Json& id = object.at("id");
  throw Error(Code::InvalidArgument, "you have no {} named {}; if you mean that of {}, give its ID, {}", kind,
              quote(object.at("name").get<std::string>()), object.at("username").get<std::string>(),
              id.is_string() ? id.get<std::string>() : dump_json(id));
}

void Client::require_id_prefix(const std::string& reference, std::string_view kind) const {
  if (reference.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) return;
  const std::string advice =
      fmt::format("give the {}'s name or ID, which `tbhub {}list` shows", kind, kind == "job" ? "job " : "");
  const bool is_number = parse_integer(reference).has_value();
  if (reference.size() < kMinIdPrefixLength) {
    throw Error(Code::InvalidArgument, "{} names no {}, as {}the beginning of an ID needs {} characters; {}",
                quote(reference), kind, is_number ? "a number stands for an experiment, and " : "",
                kMinIdPrefixLength, advice);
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

}  // namespace tbhub::cli
