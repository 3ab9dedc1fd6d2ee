#include "master/http/call.hpp"

#include <nlohmann/json.hpp>

#include <limits>

#include "common/base/crypto.hpp"
#include "common/base/log.hpp"
#include "common/protocol/link.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxYamlBytes = 256 * kKiB;

}  // namespace

Setting Call::body() const {
  return Setting::from_json(trim(request.body).empty() ? Json() : parse_json(request.body, kMaxSentValues));
}

std::vector<BoardPtr> Call::visible_boards() const {
  std::vector<BoardPtr> boards = directory().boards();
  std::erase_if(boards, [this](const BoardPtr& board) { return caller.role_on(*board) == Role::None; });
  return boards;
}

BoardPtr Call::board() const {
  BoardPtr found = directory().board_for(caller, parameter);
  require_role(caller.role_on(*found), needed);
  return found;
}

TaskPtr Call::task() const {
  const JobPtr job = directory().job(parameter);
  return job && is_open_to(*this, job->ownership()) ? TaskPtr(job) : board();
}

void Call::audit_as(std::string_view actor, std::string_view action, std::string_view target,
                    std::string_view detail) const {
  try {
    context.access.record({0, now(), std::string(actor), request.peer_address, std::string(action),
                           std::string(target), std::string(detail)});
  } catch (const Error& error) {
    log::error("the audit trail misses {} of {} by {} at {}: {}", action, quote(target), quote(actor),
               request.peer_address, error.what());
  }
}

void require_role(Role held, Role needed) {
  if (held >= needed) return;
  throw Error(Code::PermissionDenied,
              "this takes the role {} in the workspace, and yours is {}; ask its admin", to_string(needed),
              to_string(held));
}

std::string label_of(const Task& task) { return fmt::format("{} ({})", task.name, task.id); }

Setting map_or_yaml(const Setting& config) {
  if (config.is_map() || !config.present()) return config;
  // yaml-cpp scans a whole list in brackets before it parses any, at over 200 times its size.
  const std::string text = config.text();
  if (text.size() > kMaxYamlBytes)
    config.fail(fmt::format("as YAML it takes up to {}; send it as a JSON map", format_size(kMaxYamlBytes)));
  return Setting::from_yaml(text, "config");
}

bool is_open_to(const Call& call, Ownership thing, std::optional<Role> needed) {
  const Role held = role_on(call.user(), thing);
  if (held != Role::None) require_role(held, needed.value_or(call.needed));
  return held != Role::None;
}

int id_from(std::string_view text, std::string_view noun) {
  const std::optional<std::int64_t> id = parse_integer(text);
  if (!id || *id < 0 || *id > std::numeric_limits<int>::max())
    throw Error(Code::NotFound, "there is no {} {}", noun, quote(text));
  return static_cast<int>(*id);
}

std::string workspace_name(const Call& call, int id) {
  const OrganisationPtr organisation = call.organisation();
  const Workspace* workspace = organisation->workspace(id);
  return workspace == nullptr ? "" : workspace->name;
}

std::vector<LaunchKey> launch_keys_of(const Call& call, const Setting& body) {
  const std::string_view key = call.request.headers.get(kIdempotencyHeader);
  if (key.empty()) return {};
  return {{digest(fmt::format("{} {}", call.user().id, key)), digest(dump_json(body.to_json()))}};
}

AgentPtr authenticate_agent(const http::Request& request, const Directory& directory) {
  const AgentPtr agent = directory.agent(std::string(request.headers.get(protocol::kAgentIdHeader)));
  return agent && secrets_equal(agent->key_digest, digest(request.headers.get(protocol::kAgentKeyHeader)))
             ? agent
             : nullptr;
}

}  // namespace tbhub::master
