#include "agent/gateway/gateway.hpp"

#include <fcntl.h>

#include "agent/gateway/tree_files.hpp"
#include "agent/index/server/routing.hpp"
#include "common/base/crypto.hpp"
#include "common/protocol/link.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kDrainLimit = 2s;

http::Response board_stopped() {
  return http::untouched(Error(Code::Unavailable, "the board has just stopped; try again"));
}

http::Upstream upstream_at(const Path& socket) {
  // The path goes through the folder's descriptor, because a socket's address holds only 107 bytes.
  http::Upstream upstream{.folder = open_file(socket.parent_path(), O_PATH | O_DIRECTORY)};
  upstream.address.socket_path = upstream.folder.proc_path() / socket.filename();
  return upstream;
}

/// The data server may hand a request back, so its body must be one that can be kept.
bool suits_data_server(const http::Request& request) {
  return data::page_route_of(request.path()) && request.headers.get("Transfer-Encoding").empty() &&
         std::cmp_less_equal(parse_integer(request.headers.get("Content-Length")).value_or(0),
                             http::kMaxKeptBodyBytes);
}

bool is_for_gateway(const http::Header& header) {
  return http::is_named(header, protocol::kGatewaySecretHeader) ||
         http::is_named(header, protocol::kAllocationHeader) ||
         http::is_named(header, data::kScalarSamplesHeader);
}

}  // namespace

Gateway::Gateway(const http::Address& address, std::string secret,
                 std::shared_ptr<const http::Certificate> certificate)
    : secret_(std::move(secret)), server_(address, 1) {
  server_.start([this](http::Request& request) { return route(request); }, {std::move(certificate)});
}

Gateway::~Gateway() {
  server_.drain(kDrainLimit);
  tree_readers_.stop();
}

void Gateway::add(const std::string& allocation_id, const Sockets& sockets,
                  std::optional<std::int64_t> scalar_samples) {
  auto upstreams = std::make_shared<Upstreams>(Upstreams{upstream_at(sockets.tensorboard),
                                                         upstream_at(sockets.data_server),
                                                         sockets.uses_python_loader, sockets.tree});
  const Lock lock(mutex_);
  boards_[allocation_id] = {std::move(upstreams), scalar_samples ? std::to_string(*scalar_samples) : "",
                            std::make_shared<http::Activity>(now())};
}

std::weak_ptr<const void> Gateway::remove(const std::string& allocation_id) {
  const Lock lock(mutex_);
  const auto node = boards_.extract(allocation_id);
  return node ? node.mapped().upstreams : nullptr;
}

std::optional<protocol::Idleness> Gateway::close_if_idle(const protocol::CloseIfIdle& order) {
  const Lock lock(mutex_);
  const auto found = boards_.find(order.allocation_id);
  if (found == boards_.end()) return std::nullopt;
  // Each request under way holds the upstreams.
  const bool is_in_use = found->second.upstreams.use_count() > 1;
  const std::int64_t idle_us = is_in_use ? 0 : (now() - found->second.activity->load()).count();
  found->second.is_closed = idle_us >= order.idle_us;
  return protocol::Idleness{order.allocation_id, idle_us, found->second.is_closed};
}

void Gateway::reopen(const std::string& allocation_id) {
  const Lock lock(mutex_);
  if (const auto found = boards_.find(allocation_id); found != boards_.end()) found->second.is_closed = false;
}

void Gateway::reopen_all() {
  const Lock lock(mutex_);
  for (auto& [id, entry] : boards_) entry.is_closed = false;
}

http::Handle Gateway::read_tree(std::shared_ptr<const Upstreams> upstreams) {
  return {0, [this, held = std::move(upstreams)](const http::Request& request, const http::Respond& respond) {
            if (!tree_readers_.submit(
                    [held, request, respond] { respond(answer_for_tree(held->tree, request)); }))
              respond(board_stopped());
          }};
}

http::Action Gateway::route(const http::Request& request) {
  if (!secrets_equal(request.headers.get(protocol::kGatewaySecretHeader), secret_)) {
    throw Error(Code::PermissionDenied, "this port is for the tbhub master; open the board's link instead");
  }
  const std::string allocation_id(request.headers.get(protocol::kAllocationHeader));
  const ReadLock lock(mutex_);
  const auto found = boards_.find(allocation_id);
  if (found == boards_.end() || found->second.is_closed) return board_stopped();
  const Entry& entry = found->second;
  entry.activity->store(now(), std::memory_order_relaxed);
  if (request.path() == protocol::kHeartbeatPath) return http::Response{};
  if (request.headers.get(protocol::kDataHeader) == protocol::kTreeRequest) return read_tree(entry.upstreams);
  const Upstreams& upstreams = *entry.upstreams;
  // What the data server hands back, or dies over, goes to TensorBoard. A request that TensorBoard may have
  // died of is not sent again.
  const bool is_own = !request.headers.get(protocol::kDataHeader).empty();
  const bool begins_at_data = !is_own && !upstreams.uses_python_loader && suits_data_server(request);
  const bool is_for_data = is_own || (begins_at_data && request.failed_relays == 0);
  // If the last choice fails, it is for the master to try again.
  if (request.failed_relays > (begins_at_data ? 1 : 0)) return board_stopped();
  std::string added;
  if (is_for_data) http::append_header(added, data::kScalarSamplesHeader, entry.scalar_samples);
  return http::Relay{
      .upstream = {entry.upstreams, is_for_data ? &upstreams.data_server : &upstreams.tensorboard},
      .is_withheld = is_for_gateway,
      .added_headers = std::move(added),
      .activity = entry.activity,
      .retry = http::Retry{.is_repeatable = is_for_data, .was_stopped = [this, allocation_id] {
                             const ReadLock held(mutex_);
                             return !boards_.contains(allocation_id);
                           }}};
}

}  // namespace tbhub::agent
