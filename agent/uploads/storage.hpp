#pragma once

#include "agent/sync/stores/bucket.hpp"
#include "common/protocol/upload.hpp"

/// The two kinds of storage for uploads. Each call returns once the piece is durable, may be repeated, and
/// throws if it fails. The result's checksum is left to the caller.
namespace tbhub::agent {

/// The name of the folder in which a whole file's pieces wait for the last of them.
constexpr std::string_view kStagingFolder = "partial";

/// `root` must exist. Only the agent's own account may enter what is made under it.
protocol::PieceResult store_in_folder(const std::string& root, const std::string& folder,
                                      const protocol::Piece& piece, std::string_view bytes);

/// `scratch` is a local folder in which a whole file is put together.
protocol::PieceResult store_in_bucket(Bucket& bucket, const protocol::Piece& piece, std::string_view bytes,
                                      const Path& scratch, const std::stop_token& stop);

}  // namespace tbhub::agent
