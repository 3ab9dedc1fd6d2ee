#include "master/cluster/gateway_client.hpp"

#include "common/protocol/link.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kIndexingTimeout = 4h;

}  // namespace

std::string GatewayClient::get(std::string_view kind, std::string target,
                               const http::FetchOptions& options) const {
  http::Request request{.target = std::move(target)};
  request.headers.add(protocol::kGatewaySecretHeader, secret);
  request.headers.add(protocol::kAllocationHeader, id);
  request.headers.add(protocol::kDataHeader, kind);
  for (const Time deadline = now() + kIndexingTimeout;;) {
    http::Response response = http::fetch(address, request, options);
    if (response.status == 200) return std::move(response.body);
    // A data server that is still indexing gives up on a request after some minutes.
    if (response.status != 504 || now() > deadline) throw http::error_of(response);
  }
}

}  // namespace tbhub::master
