#include "common/events/metric_names.hpp"

#include <cctype>

#include "common/base/text.hpp"

namespace tbhub::events {
namespace {

/// `words` has a space at each end. A word may be followed by digits in the name, as in `rouge1`.
bool has_any_word(std::string_view name, std::string_view words) {
  std::string spaced = lower(name);
  std::ranges::replace_if(spaced, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  return std::ranges::any_of(split(spaced, ' '), [words](std::string_view word) {
    const auto is_listed = [words](std::string_view stem) {
      return words.find(" " + std::string(stem) + " ") != std::string_view::npos;
    };
    return is_listed(word) || is_listed(word.substr(0, word.find_last_not_of("0123456789") + 1));
  });
}

bool is_error(std::string_view metric) {
  return is_loss(metric) || has_any_word(metric, " cer err error fid mae mse nll perplexity ppl rmse wer ");
}

bool is_validation(std::string_view name) {
  return has_any_word(name, " eval evaluation test val valid validation ");
}

}  // namespace

bool is_loss(std::string_view metric) { return has_any_word(metric, " loss losses "); }

bool is_higher_better(std::string_view metric) {
  return !is_error(metric) &&
         has_any_word(metric,
                      " acc accuracy ap auc auroc bleu dice f1 iou map match mcc miou ndcg pearson precision "
                      "psnr r2 recall return rew reward rouge rougel score spearman ssim success top1 top5 ");
}

bool names_phase(std::string_view name) {
  return is_validation(name) || has_any_word(name, " train training ");
}

bool names_run(std::string_view hyperparameter) {
  return hyperparameter == "output_dir" || hyperparameter == "logging_dir" || hyperparameter == "run_name";
}

int prominence_of(std::string_view metric) {
  if (is_error(metric) || is_higher_better(metric)) return is_validation(metric) ? 0 : 1;
  return has_any_word(metric, " epoch flos hp lr rate runtime second step steps time ") ? 3 : 2;
}

}  // namespace tbhub::events
