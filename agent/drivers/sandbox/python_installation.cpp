#include "agent/drivers/sandbox/python_installation.hpp"

#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "agent/drivers/host/processes.hpp"
#include "common/base/json.hpp"
#include "common/base/paths.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {
namespace {

/// The modules are imported for the shared libraries that they load, which may lie anywhere in a Python that
/// Spack, Nix or EasyBuild has built.
constexpr const char* kPrintPaths = R"(
import contextlib, json, os, sys
for module in ("bz2", "ctypes", "grpc", "lzma", "numpy", "sqlite3", "ssl", "zlib"):
    with contextlib.suppress(ImportError):
        __import__(module)
loaded = sorted({os.path.dirname(line.split(None, 5)[-1]) for line in open("/proc/self/maps")})
print(json.dumps([sys.executable, [sys.prefix, sys.base_prefix], sys.path, loaded]))
)";

/// A prefix may be a home or a project's folder, so only these parts of it are mounted.
constexpr std::array kPartsOfPrefix{"bin", "lib", "lib64", "pyvenv.cfg"};
constexpr std::array kSystemPrefixes{"/", "/usr", "/usr/local"};
constexpr std::array kSystemFiles{"/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime",
                                  "/usr/share/zoneinfo"};

bool is_library_folder(std::string_view folder) {
  return folder.ends_with("/lib") || folder.ends_with("/lib64");
}

}  // namespace

PythonInstallation inspect_python(const Path& python) {
  const std::string printed =
      output_of({.arguments = {python, "-c", kPrintPaths}, .environment = inherited_environment()}, 1min);
  // A `sitecustomize` module may print before the answer.
  const Json answer = parse_json(split(printed, '\n').back());
  std::set<Path> paths(kSystemFiles.begin(), kSystemFiles.end());
  Strings prefixes = answer.at(1);
  prefixes.insert(prefixes.end(), kSystemPrefixes.begin(), kSystemPrefixes.end());
  for (const Path prefix : prefixes) {
    for (const char* part : kPartsOfPrefix) paths.insert({prefix / part, canonical(prefix) / part});
  }
  const auto is_mounted = [&paths](const Path& path) {
    return std::ranges::any_of(
        paths, [&path](const Path& mounted) { return is_within(path.string(), mounted.string()); });
  };
  // This returns whether the path needed a mount of its own.
  const auto mount = [&](const Path& path) {
    return path.is_absolute() && !is_mounted(path) && paths.insert(path).second;
  };

  const Path executable = answer.at(0).get<std::string>();
  const Path real_executable = canonical(executable);
  mount(real_executable);
  std::vector<Path> links;
  for (Path hop = executable; hop != real_executable;) {
    if (!is_mounted(hop)) links.push_back(hop);
    hop = is_symlink(hop) ? (hop.parent_path() / read_symlink(hop)).lexically_normal() : real_executable;
  }
  for (const std::string& folder : answer.at(3).get<Strings>()) {
    if (is_library_folder(folder)) mount(folder);
  }

  // `pip install --user` and a cluster's `module load` put packages outside the prefix. Any other folder in
  // these two search paths may be somebody's work, and stays hidden.
  Strings packages;
  for (const std::string& folder : answer.at(2).get<Strings>()) {
    if ((folder.ends_with("/site-packages") || folder.ends_with("/dist-packages")) && mount(folder))
      packages.push_back(folder);
  }
  Strings libraries;
  const std::string library_path = environment("LD_LIBRARY_PATH");
  for (const std::string_view folder : split(library_path, ':')) {
    if (!is_library_folder(folder)) continue;
    mount(folder);
    libraries.emplace_back(folder);
  }
  Strings variables{fmt::format("PATH={}:/usr/bin:/bin", executable.parent_path().string())};
  if (!packages.empty()) variables.push_back("PYTHONPATH=" + join(packages, ":"));
  if (!libraries.empty()) variables.push_back("LD_LIBRARY_PATH=" + join(libraries, ":"));
  std::erase_if(paths, [](const Path& path) { return access(path.c_str(), F_OK) != 0; });
  return {executable, real_executable, links, {paths.begin(), paths.end()}, variables};
}

}  // namespace tbhub::agent
