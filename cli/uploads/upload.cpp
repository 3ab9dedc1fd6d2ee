// tbhub upload.

#include "cli/client/arguments.hpp"
#include "cli/uploads/commands.hpp"
#include "cli/uploads/session.hpp"
#include "cli/uploads/training.hpp"
#include "common/base/process.hpp"
#include "common/base/thread.hpp"

namespace tbhub::cli {
namespace {

/// The last round is given up after this long without an acknowledgement. A job that has ended holds its
/// machine meanwhile, and so waits less for a master that is away.
constexpr Duration kUploadPatience = 10min;
constexpr Duration kPatienceAfterTraining = 30s;
constexpr Duration kUploadCheckInterval = 10ms;

void require_folder_to_upload(const UploadOptions& upload, bool may_be_missing) {
  if (upload.folder.find("://") != std::string::npos)
    throw Error(Code::InvalidArgument,
                "only a folder of this machine can be uploaded; copy or mount the bucket first");
  const Path folder = absolute_uri(upload.folder);
  if (exists_here(folder.native()) && !is_directory(folder))
    throw Error(Code::InvalidArgument, "{} is a file; name the folder that holds it", quote(upload.folder));
  if (may_be_missing) return;
  if (!exists_here(folder.native()))
    throw Error(Code::NotFound, "{} does not exist; check the path, or add --follow to wait for it",
                quote(upload.folder));
  if (LocalLogs logs(folder); logs.search().empty()) {
    const Strings& problems = logs.problems();
    throw Error(Code::NotFound, "{} has no event files; {}", quote(upload.folder),
                problems.empty() ? "check the path, or add --follow to wait for them" : problems.front());
  }
}

void upload_folder(const ClientOptions& client, const UploadOptions& upload, const Strings& command) {
  const bool trains = !command.empty();
  require_folder_to_upload(upload, trains || upload.follow);
  std::ignore = Client(client);
  UploadSession session(client, upload, trains);
  Training training;
  if (trains) training.start(command);

  const std::stop_source following;
  if (!trains && !upload.follow) following.request_stop();
  std::atomic<bool> has_ended = false;
  bool is_complete = false;
  std::jthread sending = start_thread("an upload", [&](const std::stop_token& stop) {
    if (trains) lower_thread_priority();
    is_complete = session.run(following.get_token(), stop);
    has_ended = true;
  });
  const int code = trains ? training.wait_for_exit() : 0;
  while (!trains && upload.follow && !has_ended && !training.wait_for_stop(500ms)) continue;
  following.request_stop();

  const Time began = now();
  for (Time checked_at = began; !has_ended && !training.wait_for_stop(kUploadCheckInterval);) {
    if (now() - std::max(began, session.progressed_at()) > kUploadPatience) break;
    if (!trains || now() - std::max(checked_at, session.progressed_at()) < kPatienceAfterTraining) continue;
    if (!session.is_merely_slow()) break;
    checked_at = now();
  }
  sending.request_stop();
  sending.join();
  if (trains || !is_complete) throw ExitWith(trains ? code : 1);
}

}  // namespace

void add_upload(Subcommand& program) {
  Subcommand command = program.add_client_command(
      "upload", "Send a folder's logs to tbhub, which keeps them, and print their link");
  auto& upload = command.variable<UploadOptions>();
  const Strings& training = command.words_after_dashes("a training's command goes after --");
  command.option("folder", upload.folder, "A folder of runs on this machine").required();
  command.refuse_flags({"--logdir"}, "write the folder by itself, as in `tbhub upload runs`");
  command.option("--name", upload.name, "What the board is called; an upload of that name is added to")
      .value_name("NAME");
  command.option("-w,--workspace", upload.workspace, "Let this workspace's members see it")
      .value_name("NAME");
  command.flag("-f,--follow", upload.follow, "Keep sending what is written, until Ctrl-C");
  command.flag("--replace", upload.replace,
               "Overwrite stored event files that the local ones do not continue");
  command.footer(
      "A command after -- is run, and the logs are sent until it ends. It gets this program's signals, and "
      "its\n"
      "exit code is passed on. The same command again sends only what is new.\n\n"
      "Examples:\n"
      "  tbhub upload runs/ --name paper\n"
      "  tbhub upload runs/ --name sweep -- python train.py");
  command.on_run([&](const ClientOptions& options) { upload_folder(options, upload, training); });
}

}  // namespace tbhub::cli
