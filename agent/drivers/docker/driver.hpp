#pragma once

#include "agent/drivers/docker/engine.hpp"
#include "agent/drivers/host/board_user.hpp"

namespace tbhub::agent {

class DockerDriver final : public Driver {
 public:
  DockerDriver(RuntimeOwner owner, const std::string& socket) : owner_(std::move(owner)), docker_(socket) {}

  void prepare(const protocol::AllocationSpec& spec, const Progress& progress,
               const std::stop_token& stop) override;
  void start(const protocol::AllocationSpec& spec) override;
  std::optional<Ending> follow(const std::string& id, Time since, const Output& output,
                               const std::stop_token& stop) override;
  bool is_outdated(const std::string& id) override;
  protocol::Usage usage(const std::string& id) override;
  void remove(const std::string& id) override;
  Strings list() override;

  // What jobs' containers have in common with boards'.

  [[nodiscard]] const DockerEngine& engine() const { return docker_; }
  static std::string path_of(const std::string& id);
  [[nodiscard]] Json labels() const;
  /// With the spec's image, mounts and limits, and no privileges.
  [[nodiscard]] Json container_for(const protocol::AllocationSpec& spec) const;
  /// Makes the container, calls `before_start`, and starts it.
  void run(const protocol::AllocationSpec& spec, const Json& container,
           const std::function<void()>& before_start);

 private:
  using FileIdentities = std::vector<std::pair<dev_t, ino_t>>;

  void read_last_lines(const std::string& name, LogPosition position, const Output& output,
                       const std::stop_token& stop) const;
  void await_daemon(const Progress& progress, Duration limit, const std::stop_token& stop) const;
  void create(const std::string& id, const Json& container);
  void require_mounted(const protocol::AllocationSpec& spec, const FileIdentities& judged) const;
  [[nodiscard]] std::optional<Ending> ending_of(const std::string& id) const;

  RuntimeOwner owner_;
  DockerEngine docker_;
  uid_t board_id_ = container_board_id();
};

}  // namespace tbhub::agent
