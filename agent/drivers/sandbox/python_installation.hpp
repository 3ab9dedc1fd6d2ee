#pragma once

#include <vector>

#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

/// The parts of the host that a Python needs in order to run TensorBoard.
struct PythonInstallation {
  Path executable;
  Path real_executable;
  /// The symbolic links between those two that `paths` do not hold.
  std::vector<Path> links;
  /// The files and folders to mount: the system's libraries, and this Python.
  std::vector<Path> paths;
  /// The search paths, as variables, by which Python finds what is not in its prefix.
  Strings environment;
};

/// Asks the Python where it lies. Throws if it does not run.
PythonInstallation inspect_python(const Path& python);

}  // namespace tbhub::agent
