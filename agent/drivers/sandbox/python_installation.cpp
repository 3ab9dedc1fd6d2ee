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

constexpr const char* kPrintPaths =
    "import json, sys; print(json.dumps([sys.executable, [sys.prefix, sys.base_prefix], sys.path]))";

/// A prefix may be a home or a project's folder, so only these parts of it are shown.
constexpr std::array kPartsOfPrefix{"bin", "lib", "lib64", "pyvenv.cfg"};
constexpr std::array kSystemPrefixes{"/", "/usr", "/usr/local"};
constexpr std::array kSystemFiles{"/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime",
                                  "/usr/share/zoneinfo"};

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
    for (const char* part : kPartsOfPrefix) paths.insert(prefix / part);
  }
  // Returns whether the path was not shown already.
  const auto show = [&paths](const Path& path) {
    const auto holds_it = [&path](const Path& shown) { return is_within(path.string(), shown.string()); };
    return path.is_absolute() && std::ranges::none_of(paths, holds_it) && paths.insert(path).second;
  };
  const Path executable = answer.at(0).get<std::string>();
  show(executable);

  // `pip install --user` and a cluster's `module load` put packages outside the prefix. Any other folder in
  // these two search paths may be somebody's work, and stays hidden.
  Strings packages;
  for (const std::string& folder : answer.at(2).get<Strings>()) {
    if ((folder.ends_with("/site-packages") || folder.ends_with("/dist-packages")) && show(folder))
      packages.push_back(folder);
  }
  Strings libraries;
  const std::string library_path = environment("LD_LIBRARY_PATH");
  for (const std::string_view folder : split(library_path, ':')) {
    if (!folder.ends_with("/lib") && !folder.ends_with("/lib64")) continue;
    show(folder);
    libraries.emplace_back(folder);
  }
  Strings variables{fmt::format("PATH={}:/usr/bin:/bin", executable.parent_path().string())};
  if (!packages.empty()) variables.push_back("PYTHONPATH=" + join(packages, ":"));
  if (!libraries.empty()) variables.push_back("LD_LIBRARY_PATH=" + join(libraries, ":"));
  std::erase_if(paths, [](const Path& path) { return access(path.c_str(), F_OK) != 0; });
  return {executable, {paths.begin(), paths.end()}, variables};
}

}  // namespace tbhub::agent
