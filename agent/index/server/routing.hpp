#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

/// What the gateway must know to pass a request to a board's data server.
namespace tbhub::agent::data {

/// The name of the data server's socket in the board's control folder.
constexpr std::string_view kDataSocketName = "data.sock";

/// This header carries the board's `--samples_per_plugin` limit for scalars, if it has one. Zero means all
/// points.
constexpr std::string_view kScalarSamplesHeader = "Tbhub-Scalar-Samples";

enum class PageRoute : std::uint8_t { Runs, TimeSeriesTags, TimeSeries, ScalarTags, ScalarsOfRuns, Scalars };

/// Returns nothing if only TensorBoard answers that path.
std::optional<PageRoute> page_route_of(std::string_view path);

}  // namespace tbhub::agent::data
