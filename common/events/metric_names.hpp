#pragma once

#include <string_view>

/// What a metric's name suggests. These are guesses, so whoever acts on one says so and lets the user choose.
namespace tbhub::events {

/// Returns true for names such as `val/acc` or `reward`.
bool is_higher_better(std::string_view metric);
bool is_loss(std::string_view metric);
/// Whether the name has a word such as `train`, `val` or `test`.
bool names_phase(std::string_view name);
/// Whether a hyperparameter differs between runs without being a choice, as a trainer's `output_dir` does.
bool names_run(std::string_view hyperparameter);

/// Orders metrics by how likely a person is to judge a run by them. Lower numbers come first: validation's
/// losses and scores, then training's, then all others, and last such bookkeeping as `epoch`.
int prominence_of(std::string_view metric);

}  // namespace tbhub::events
