#pragma once

#include <vector>

#include "common/base/fields.hpp"
#include "common/base/paths.hpp"
#include "common/protocol/store.hpp"

/// The parts of messages that concern training jobs.
namespace tbhub::protocol {

/// A folder or a prefix that a job writes to.
struct Destination {
  std::string root;
  /// A path relative to the root. No symbolic link is followed in this part.
  std::string folder;
  Store store;

  [[nodiscard]] std::string uri() const { return join_path(root, folder); }
  [[nodiscard]] bool is_path() const { return root.starts_with('/'); }
};
TBHUB_FIELDS(Destination, root, folder, store)

/// A Python package's file.
struct Package {
  std::string uri;
  Store store;
};
TBHUB_FIELDS(Package, uri, store)

/// One rank, as another finds it.
struct Peer {
  /// The index of the rank's worker pool.
  int group = 0;
  /// The host of the rank's agent. It is empty if the two ranks share a network, where a rank's name is
  /// enough.
  std::string host;
  int port = 0;
};
TBHUB_FIELDS(Peer, group, host, port)

struct RankSpec {
  int rank = 0;
  /// All ranks. Their ports are known from `Start` on.
  std::vector<Peer> peers;
  /// These replace the image's entrypoint and its arguments.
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
TBHUB_FIELDS(RankSpec, rank, peers, command, arguments, module, packages, work_dir, gpus, output, logs,
             writes_to_store, endpoints)

}  // namespace tbhub::protocol
