#include "agent/sync/mirror/plugin_notes.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "common/base/paths.hpp"
#include "common/events/log_files.hpp"

namespace tbhub::agent {
namespace {

bool config_needs_checkpoint(const Path& file) try {
  return events::names_checkpoint_tensor(read_at(open_file(file, O_RDONLY), 0, kMiB));
} catch (const std::system_error&) {
  return false;  // The copy has just been replaced, and the next layout has the new one.
}

}  // namespace

void PluginNotes::clear() {
  folders_with_profiles_.clear();
  folders_with_old_traces_.clear();
  has_pytorch_traces_ = false;
  earlier_configs_ = std::exchange(configs_, {});
}

void PluginNotes::add(const std::string& path, const Placement& placement) {
  if (events::is_pytorch_trace(path)) {
    has_pytorch_traces_ = true;
  } else if (events::is_profile_file(path)) {
    if (events::is_xplane(path)) folders_with_profiles_.emplace(folder_of(path));
    if (events::is_old_trace(path)) folders_with_old_traces_.emplace(folder_of(path));
  } else if (events::is_projector_config(path) && placement.id != 0) {
    const auto known = earlier_configs_.find(placement.id);
    configs_[placement.id] =
        known == earlier_configs_.end() ? config_needs_checkpoint(placement.file) : known->second;
  }
}

Strings PluginNotes::notes(const Strings& missing_plugins) const {
  Strings notes;
  const auto note_if_missing = [&](std::string_view files, const std::string& plugin) {
    if (contains(missing_plugins, plugin))
      notes.push_back(fmt::format("its {} need the Python package {}, which this board's TensorBoard lacks",
                                  files, plugin));
  };
  if (!folders_with_profiles_.empty()) note_if_missing("JAX or TensorFlow profiles", "xprof");
  if (has_pytorch_traces_) note_if_missing("PyTorch traces", "torch-tb-profiler");
  const auto old = std::ranges::find_if(folders_with_old_traces_, [this](const std::string& folder) {
    return !folders_with_profiles_.contains(folder);
  });
  if (old != folders_with_old_traces_.end()) {
    notes.push_back(
        fmt::format("the trace in {} is in an old form, with no .xplane.pb beside it; record it again, or "
                    "open it in Perfetto",
                    quote(*old)));
  }
  if (std::ranges::any_of(configs_, [](const auto& config) { return config.second; }))
    notes.emplace_back(
        "some of its embeddings lie in a checkpoint, which a board never reads; save them as .tsv files");
  return notes;
}

}  // namespace tbhub::agent
