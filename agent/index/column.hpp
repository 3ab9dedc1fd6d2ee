#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>

namespace tbhub::agent::data {

/// Holds 64-bit numbers as `base + i * stride + residual[i]`, in wrapping arithmetic. Regular steps then take
/// no room, and the bit patterns of times take about half.
struct Column {
  std::uint64_t base = 0;
  std::uint64_t stride = 0;
  /// The bytes of each residual, from 0 to 8.
  std::size_t width = 0;
  const char* residuals = nullptr;

  [[nodiscard]] std::int64_t operator[](std::size_t i) const {
    std::uint64_t residual = 0;
    if (width > 0) std::memcpy(&residual, residuals + (i * width), width);
    return static_cast<std::int64_t>(base + (i * stride) + residual);
  }
};

/// Appends the residuals to `bytes`, and returns the column without its `residuals` pointer.
Column encode_column(std::span<const std::int64_t> numbers, std::string& bytes);

}  // namespace tbhub::agent::data
