#pragma once

#include "common/base/files.hpp"

namespace tbhub::cli {

/// Returns a Python that has TensorBoard: the checkout's, the one in `PATH`, or else one that is installed
/// into `folder` now.
Path python_with_tensorboard(const Path& folder);

}  // namespace tbhub::cli
