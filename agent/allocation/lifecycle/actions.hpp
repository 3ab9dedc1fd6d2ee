#pragma once

#include <variant>
#include <vector>

#include "agent/allocation/lifecycle/record.hpp"

/// What an allocation's lifecycle can ask for, in the usual order. Any action may block.
namespace tbhub::agent::action {

/// Opens the allocation's folder and log. A missing folder is made, and appears with this record in it.
struct Open {
  Record record;
};

/// Asks the driver whether the start that an earlier agent began got as far as the command.
struct Inspect {};

/// Gets the image and the files that the container needs. An order to stop interrupts it.
struct Prepare {
  /// The port that a rank must keep, or zero if it has none yet.
  int port = 0;
};

/// Makes the container without running its command. It replaces whatever an interrupted start left behind.
struct Create {};

struct Save {
  Record record;
  /// The record must survive a power cut.
  bool is_durable = false;
  /// A failure is only logged, and the batch goes on.
  bool is_optional = false;
};

/// Runs the container's command.
struct Start {};

/// Begins to follow the container's output, and to tell of what becomes of it.
struct Watch {};

struct Report {
  protocol::Phase phase = protocol::Phase::Pulling;
  protocol::Exit exit;
  int port = 0;
};

/// Lets the gateway pass requests to a board.
struct OpenToRequests {};

/// Turns a board's new requests away. `Drained` follows when those in flight have ended.
struct CloseToRequests {};

/// Sends a rank SIGTERM, or SIGKILL if it is not graceful. It never fails, as the rank may just have ended.
struct Signal {
  bool is_graceful = true;
};

/// Ends whatever `Prepare`, `Watch` and `OpenToRequests` began, if they did.
struct StopWatching {};

/// Kills and deletes the container, if there is one.
struct Remove {};

/// Uploads the rest of a rank's files.
struct Upload {};

/// Moves the files that could not be uploaded out of the way of `DeleteFiles`.
struct KeepFiles {};

/// Adds an error to the allocation's log.
struct LogError {
  std::string text;
};

/// Deletes a board's tree of event files, which keeps the cache from freeing their space.
struct DeleteTree {};

/// Deletes the allocation's folder, with its record.
struct DeleteFiles {};

}  // namespace tbhub::agent::action

namespace tbhub::agent {

using Action =
    std::variant<action::Open, action::Inspect, action::Prepare, action::Create, action::Save, action::Start,
                 action::Watch, action::Report, action::OpenToRequests, action::CloseToRequests,
                 action::Signal, action::StopWatching, action::Remove, action::Upload, action::KeepFiles,
                 action::LogError, action::DeleteTree, action::DeleteFiles>;
using Actions = std::vector<Action>;

}  // namespace tbhub::agent
