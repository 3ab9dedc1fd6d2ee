#pragma once

#include <vector>

#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

/// The parts of the host that a Python needs in order to run TensorBoard.
struct PythonInstallation {
  Path executable;
  /// The files and folders of the system's libraries and of this Python.
  std::vector<Path> paths;
  /// The variables with which Python finds those that are not in its prefix.
  Strings environment;
};

/// Asks the Python where it lies. Throws if it does not run.
PythonInstallation inspect_python(const Path& python);

}  // namespace tbhub::agent
