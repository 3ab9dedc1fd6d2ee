#include "agent/drivers/host/processes.hpp"

#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {
namespace {

void add_usage(protocol::Usage& usage, const Path& process) {
  // The fields are counted from the one after the command's name, in proc(5).
  constexpr std::size_t kFirstTime = 11;
  constexpr std::size_t kLastTime = 14;
  constexpr std::size_t kResidentPages = 21;
  const std::string line = read_file(process / "stat");
  const std::vector<std::string_view> fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
  if (fields.size() <= kResidentPages) return;
  usage.memory_bytes += parse_integer(fields[kResidentPages]).value_or(0) * sysconf(_SC_PAGESIZE);
  for (std::size_t i = kFirstTime; i <= kLastTime; ++i)
    usage.cpu_us += parse_integer(fields[i]).value_or(0) * (1s / 1us) / sysconf(_SC_CLK_TCK);
  const std::string counts = read_file(process / "io");
  for (const std::string_view entry : split(counts, '\n')) {
    const std::int64_t count = parse_integer(entry.substr(entry.find(' ') + 1)).value_or(0);
    if (entry.starts_with("read_bytes:")) usage.read_bytes += count;
    if (entry.starts_with("write_bytes:")) usage.written_bytes += count;
  }
}

}  // namespace

Path find_python(const std::string& configured) {
  const Path installed = beside_program("venv/bin/python");
  const std::string name = !configured.empty() ? configured
                           : exists(installed) ? installed.string()
                                               : "python3";
  Path python = find_program(name);
  if (python.empty()) {
    throw Error(Code::FailedPrecondition, "cannot run {}; set `python` to one that has TensorBoard",
                quote(name));
  }
  return python;
}

Strings inherited_environment() {
  Strings variables;
  for (const std::string name : {"PATH", "HOME", "LANG", "PYTHONPATH", "LD_LIBRARY_PATH"}) {
    if (const std::string value = environment(name); !value.empty())
      variables.push_back(fmt::format("{}={}", name, value));
  }
  return variables;
}

std::string describe_python(const Path& python) {
  const std::string printed = output_of({{python, "-c", kPrintTensorBoardVersion}}, 1min);
  return fmt::format("TensorBoard {} in {}", trim(printed), python.string());
}

void note_what_is_ignored(const protocol::AllocationSpec& spec, const Path& python,
                          const Driver::Progress& progress) {
  if (spec.image != protocol::kDefaultImage)
    progress(fmt::format("This agent runs {}, not the image {}", python.string(), spec.image));
  if (!spec.mounts.empty()) progress("This agent runs no containers, so it makes no bind mounts");
}

protocol::Usage usage_of_session(pid_t leader) {
  protocol::Usage usage;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::optional<std::int64_t> pid = parse_integer(entry.path().filename().string());
    if (!pid || getsid(static_cast<pid_t>(*pid)) != leader) continue;
    try {
      add_usage(usage, entry.path());
    } catch (const std::system_error&) {
      continue;  // The process has just ended.
    }
  }
  return usage;
}

}  // namespace tbhub::agent
