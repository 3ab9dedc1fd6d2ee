#pragma once

#include "common/base/text.hpp"

/// The files beside the event files that TensorBoard's tabs read.
namespace tbhub::agent {

bool is_projector_config(std::string_view path);
bool is_profile_file(std::string_view path);
/// The tensors, labels and sprites that a projector config names, within its own folder.
Strings projector_assets(std::string_view config_path, std::string_view config_text);

}  // namespace tbhub::agent
