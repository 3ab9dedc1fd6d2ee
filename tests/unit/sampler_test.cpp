#include "agent/index/query/sampler.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "tests/unit/written.hpp"

namespace tbhub::agent::data {
namespace {

Values sampled(const Values& values, std::size_t limit, std::size_t records_per_segment = 777) {
  std::string records;
  for (std::int64_t step = 0; const double value : values)
    events::append_scalar(records, "loss", step++, 0, value);
  const Written written({{"1", records}}, records_per_segment);
  return values_in(sample_scalars(written.folder().runs().front().series.front().slices, limit));
}

/// Returns values around 1 that are exact as floats.
Values noise(std::size_t count, double spread, unsigned seed) {
  std::mt19937 random(seed);
  std::lognormal_distribution<float> draw(0, static_cast<float>(spread));
  Values values(count);
  std::ranges::generate(values, [&] { return draw(random); });
  return values;
}

double mean_of(const Values& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

}  // namespace

TEST_CASE("a sample has exactly its limit, in order, with the last point") {
  for (const std::size_t size : {1, 2, 5, 63, 64, 1001}) {
    for (const std::size_t limit : {1, 2, 3, 7, 50, 1000}) {
      CAPTURE(size, limit);
      const Values sample = sampled(values_from(0, static_cast<double>(size)), limit, 10);
      CHECK(sample.size() == std::min(size, limit));
      CHECK(std::ranges::adjacent_find(sample, std::greater_equal()) == sample.end());
      CHECK(sample.back() == static_cast<double>(size - 1));
    }
  }
}

TEST_CASE("spikes, extremes, the first NaN and the last points are drawn") {
  Values values = noise(100000, 0.08, 1);
  const Values odd{20, 0.125, 3, 4, 5, 0.25, 7, 8, 9, 10};
  for (std::size_t i = 0; i < odd.size(); ++i) values[1234 + (4567 * i)] = odd[i];
  values[60000] = kNever;
  const bool stays_nan = GENERATE(false, true);
  std::fill(values.begin() + 70001, stays_nan ? values.end() - 20 : values.begin() + 70002, std::nan(""));
  const Values sample = sampled(values, GENERATE(50, 1000));
  for (const double value : odd + Values{kNever}) CHECK(contains(sample, value));
  CHECK(std::ranges::any_of(sample, [](double value) { return std::isnan(value); }));
  CHECK(sample.front() == values.front());
  CHECK(Values(sample.end() - 12, sample.end()) == Values(values.end() - 12, values.end()));
}

TEST_CASE("a sample of noise has the mean of the whole, so smoothing is not pulled up") {
  const Values values = noise(100000, 0.5, GENERATE(1, 2, 3));
  const Values sample = sampled(values, 1000);
  CHECK(std::abs((mean_of(sample) / mean_of(values)) - 1) < 0.06);
  CHECK(sample == sampled(values, 1000, 100000));
}

}  // namespace tbhub::agent::data
