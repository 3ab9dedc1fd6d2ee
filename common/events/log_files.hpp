#pragma once

#include "common/base/text.hpp"

/// Recognises event files, and the files beside them that TensorBoard's tabs read.
namespace tbhub::events {

/// The file in which a board has a trial's reported metrics. The name sorts after a writer's files, so
/// TensorBoard's Python loader takes its steps to follow theirs.
constexpr std::string_view kReportsFile = "events.out.tfevents.9999999999.tbhub";

bool is_event_path(std::string_view path);
bool is_projector_config(std::string_view path);
bool is_pytorch_trace(std::string_view path);
/// Returns true for a PyTorch trace too.
bool is_profile_file(std::string_view path);
/// Whether a profile file is in the form that xprof reads.
bool is_xplane(std::string_view path);
/// Whether a profile file is a trace in a form that xprof no longer reads.
bool is_old_trace(std::string_view path);
/// Returns true for an event file, a projector config or a profile file.
bool is_log_file(std::string_view path);
/// Returns the name that TensorBoard gives to the run of a log file.
std::string run_of(std::string_view path);
/// Returns the paths of the tensors, labels and sprites that a projector config names within its own folder.
Strings projector_assets(std::string_view config_path, std::string_view config_text);
/// Whether a projector config has an embedding with no file of its own.
bool names_checkpoint_tensor(std::string_view config_text);

}  // namespace tbhub::events
