#include "common/metrics/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>

#include "common/base/version.hpp"

namespace tbhub::metrics {
namespace {

prometheus::Registry& registry() {
  // The registry is never destroyed, because a thread that hangs on a filesystem may count after `main`
  // returns.
  static auto* const instance = new prometheus::Registry;
  return *instance;
}

prometheus::Labels labels_of(const Label& label) {
  return label.name.empty() ? prometheus::Labels() : prometheus::Labels{{label.name, label.value}};
}

}  // namespace

Counter::Counter(const std::string& name, const std::string& help, const Label& label)
    : counter_(&prometheus::BuildCounter()
                    .Name("tbhub_" + name)
                    .Help(help)
                    .Register(registry())
                    .Add(labels_of(label))) {}

void Counter::add(std::int64_t count) const { counter_->Increment(static_cast<double>(count)); }

Histogram::Histogram(const std::string& name, const std::string& help, const Label& label)
    : histogram_(&prometheus::BuildHistogram()
                      .Name("tbhub_" + name)
                      .Help(help)
                      .Register(registry())
                      .Add(labels_of(label),
                           prometheus::Histogram::BucketBoundaries{0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5,
                                                                   10, 30, 60, 120, 600, 3600})) {}

void Histogram::observe(Duration duration) const { histogram_->Observe(seconds(duration)); }

std::string render(std::vector<Gauge> gauges) {
  gauges.push_back({"build_info", "Always 1.", 1, {"version", version()}});
  prometheus::Registry current;
  for (const Gauge& gauge : gauges) {
    prometheus::BuildGauge()
        .Name("tbhub_" + gauge.name)
        .Help(gauge.help)
        .Register(current)
        .Add(labels_of(gauge.label))
        .Set(gauge.value);
  }
  std::vector<prometheus::MetricFamily> families = current.Collect();
  std::ranges::move(registry().Collect(), std::back_inserter(families));
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace tbhub::metrics
