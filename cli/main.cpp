// The command line. Each folder declares its own commands, and the help lists them in this order.

#include "agent/app/children.hpp"
#include "cli/accounts/commands.hpp"
#include "cli/boards/commands.hpp"
#include "cli/client/terminal.hpp"
#include "cli/cluster/commands.hpp"
#include "cli/dev/commands.hpp"
#include "cli/doctor/commands.hpp"
#include "cli/experiments/commands.hpp"
#include "cli/jobs/commands.hpp"
#include "cli/services/commands.hpp"
#include "cli/uploads/commands.hpp"

namespace tbhub::cli {
namespace {

constexpr int kFailed = 1;

void add_all_commands(Subcommand& program) {
  program.footer(
      "Commands find the master by --master, TBHUB_MASTER with TBHUB_TOKEN, a saved login, or a running\n"
      "`tbhub dev`. They exit with 0 on success, 1 on failure and 2 on bad usage.");
  add_board_commands(program);
  add_upload_commands(program);
  add_job_commands(program);
  add_experiment_commands(program);
  add_account_commands(program);
  add_dev(program);
  add_master(program);
  add_doctor(program);
  add_sidecar(program);
  Subcommand agent = add_agent(program);
  add_cluster_commands(agent);
}

}  // namespace
}  // namespace tbhub::cli

int main(int count, char** arguments) {
  try {
    if (count == 2) tbhub::agent::run_if_child(arguments[1]);
    return tbhub::cli::run_command_line(
        "TensorBoards for a cluster: started on demand, stopped when idle, at links that last.",
        tbhub::cli::add_all_commands, {arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    tbhub::cli::say(std::string("tbhub: ") + error.what());
    return tbhub::cli::kFailed;
  }
}
