#pragma once

#include "common/http/client.hpp"
#include "master/core/control/directory.hpp"

namespace tbhub::master {

/// Makes the master's own requests about one allocation or reader, so that all answers are about one tree.
struct GatewayClient {
  http::Address address;
  std::string secret;
  std::string id;

  /// The board must have a gateway.
  static GatewayClient of(const BoardView& board) {
    return {board.gateway->address, board.gateway_secret, board.allocation_id};
  }

  /// Blocks while the logs are being indexed, and throws unless the answer is 200. `kind` is the value of
  /// `kDataHeader`. The result is empty if the options take the body.
  std::string get(std::string_view kind, std::string target, const http::FetchOptions& options) const;
};

}  // namespace tbhub::master
