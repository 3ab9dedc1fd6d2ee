#include "cli/doctor/findings.hpp"

#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "common/base/error.hpp"

namespace tbhub::cli {
namespace {

constexpr Duration kTolerableOffset = 2s;

}  // namespace

void Findings::add(Finding finding) {
  if (!as_json_) {
    print(fmt::format("{:<8} {}: {}", finding.result == "ok" ? "ok" : upper(finding.result), finding.subject,
                      finding.text));
    if (!finding.fix.empty()) print("         " + finding.fix);
  }
  all_.push_back(std::move(finding));
}

bool Findings::check(const std::string& subject, const std::string& fix,
                     const std::function<std::string()>& test) {
  try {
    add({"ok", subject, test()});
    return true;
  } catch (const std::exception& error) {
    add({"failed", subject, error.what(), fix});
    return false;
  }
}

void Findings::warn(const std::string& subject, const std::string& text, const std::string& fix) {
  add({"warning", subject, text, fix});
}

void Findings::check_clock(const std::string& whose, Duration offset) {
  const Duration size = std::chrono::abs(offset);
  if (size <= kTolerableOffset)
    return add({"ok", "clock of " + whose, "within " + format_duration(kTolerableOffset)});
  warn("clock of " + whose,
       fmt::format("{} {}", format_duration(std::chrono::round<std::chrono::seconds>(size)),
                   offset > 0s ? "ahead" : "behind"),
       "Run NTP on both machines, and restart tbhub there. Logs' times, links' expiry and stores' signatures "
       "depend on it.");
}

void Findings::finish() const {
  Json list = Json::array();
  for (const Finding& one : all_)
    list.push_back({{"result", one.result}, {"subject", one.subject}, {"text", one.text}, {"fix", one.fix}});
  if (as_json_) print_json({{"findings", list}});
  if (const auto failed = std::ranges::count(all_, "failed", &Finding::result); failed > 0)
    throw Error(Code::FailedPrecondition, "{} of {} checks failed", failed, all_.size());
}

}  // namespace tbhub::cli
