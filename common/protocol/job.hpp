#pragma once

#include <vector>

#include "common/base/paths.hpp"
#include "common/protocol/store.hpp"

/// The parts of messages that concern training jobs.
namespace tbhub::protocol {

/// A folder or a prefix that a job writes to.
struct Destination {
  std::string root;
  /// Under the root. No link is followed in this part.
  std::string folder;
  Store store;

  [[nodiscard]] std::string uri() const { return join_path(root, folder); }
  [[nodiscard]] bool is_path() const { return root.starts_with('/'); }
};

/// A Python package's file.
struct Package {
  std::string uri;
  Store store;
};

/// One rank, as another finds it.
struct Peer {
  /// Its worker pool.
  int group = 0;
  /// Its agent's. Empty if the two share a network, where its name is enough.
  std::string host;
  int port = 0;
};

struct RankSpec {
  int rank = 0;
  /// All ranks. Their ports are known from `Start` on.
  std::vector<Peer> peers;
  /// In place of the image's entrypoint, and of its arguments.
  Strings command;
  Strings arguments;
  /// If set, the packages are installed and this is run with the arguments.
  std::string module;
  std::vector<Package> packages;
  std::string work_dir;
  Strings gpus;
  Destination output;
  Destination logs;
  /// The job is told the URIs of these two and given the credentials of `output`, to write there itself.
  bool writes_to_store = false;
  /// The URLs of the stores, which it may reach even on its agent's machine.
  Strings endpoints;
};

}  // namespace tbhub::protocol
