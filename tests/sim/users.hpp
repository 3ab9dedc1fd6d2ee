#pragma once

#include "tests/sim/site.hpp"

/// The users' requests, and the promises about what they were told. A client is about one task, and has one
/// request under way at most.
namespace tbhub::sim {

class Client {
 public:
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  virtual ~Client() = default;

  /// Repeats the first request until it is acknowledged, and afterwards makes others now and then.
  void act() {
    if (!is_waiting_) make_request();
  }
  /// Checks what has been acknowledged against the database.
  virtual void check() const = 0;
  /// Checks the task's last state, long after the faults have stopped.
  virtual void check_converged() const = 0;

 protected:
  explicit Client(Site& site) : site_(site), world_(site.world) {}
  virtual void make_request() = 0;
  void request(master::event::Event event, std::function<void(const master::Receipt&)> acknowledged = {});

  Site& site_;
  World& world_;

 private:
  bool is_waiting_ = false;
};

class BoardClient : public Client {
 public:
  BoardClient(Site& site, int number);

  /// A client that watches views its board steadily, and the others now and then.
  void view();
  void check() const override;
  void check_converged() const override;

 private:
  void make_request() override;
  void launch();
  void change(const master::Board& row);

  master::Board wanted_;
  bool watches_;
  int attempts_ = 0;
  /// Empty until the launch is acknowledged.
  std::string board_id_;
  bool has_killed_ = false;
  bool may_have_deleted_ = false;
};

class JobClient : public Client {
 public:
  JobClient(Site& site, int number);

  void check() const override;
  void check_converged() const override;

 private:
  void make_request() override;

  master::Job wanted_;
  bool is_submitted_ = false;
  bool has_cancelled_ = false;
  bool may_have_deleted_ = false;
};

}  // namespace tbhub::sim
