#pragma once

#include <string>
#include <vector>

#include "common/base/time.hpp"

namespace prometheus {
class Counter;
class Histogram;
}  // namespace prometheus

/// The program's metrics for Prometheus. Names get `tbhub_` in front. A metric has at most one label, whose
/// values the code fixes, so no user can add a series. Everything here is thread-safe.
namespace tbhub::metrics {

struct Label {
  std::string name;
  std::string value;
};

/// Counters with the same name and label share one count, which lasts as long as the program.
class Counter {
 public:
  Counter(const std::string& name, const std::string& help, const Label& label = {});
  void add(std::int64_t count = 1) const;

 private:
  prometheus::Counter* counter_;
};

/// Histograms are shared like counters. Their values are seconds.
class Histogram {
 public:
  Histogram(const std::string& name, const std::string& help, const Label& label = {});
  void observe(Duration duration) const;

 private:
  prometheus::Histogram* histogram_;
};

/// A gauge's value at the moment of a scrape.
struct Gauge {
  std::string name;
  std::string help;
  double value = 0;
  Label label;
};

inline double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

constexpr const char* kMediaType = "text/plain; version=0.0.4; charset=utf-8";
/// Renders the gauges, all counters and histograms, and the program's version.
std::string render(std::vector<Gauge> gauges);

}  // namespace tbhub::metrics
