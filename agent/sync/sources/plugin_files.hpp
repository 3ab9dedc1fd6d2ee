#pragma once

#include "common/base/text.hpp"

/// The event files, and the files beside them that TensorBoard's tabs read.
namespace tbhub::agent {

bool is_event_path(std::string_view path);
bool is_projector_config(std::string_view path);
bool is_profile_file(std::string_view path);
/// Any of the three.
bool is_log_file(std::string_view path);
/// The name that TensorBoard gives the run of such a file.
std::string run_of(std::string_view path);
/// The tensors, labels and sprites that a projector config names, within its own folder.
Strings projector_assets(std::string_view config_path, std::string_view config_text);

}  // namespace tbhub::agent
