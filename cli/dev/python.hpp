#pragma once

#include "common/base/files.hpp"

namespace tbhub::cli {

/// A Python that has TensorBoard: the checkout's, the one in `PATH`, or else one that it installs in
/// `folder`.
Path python_with_tensorboard(const Path& folder);

}  // namespace tbhub::cli
