#pragma once

#include "agent/index/runs/columns.hpp"

/// Prints values so that a reader gets back exactly what was logged.
namespace tbhub::agent::data {

enum class Syntax : std::uint8_t { Json, Csv };

/// The most characters that a number takes.
constexpr std::size_t kMaxNumberBytes = 32;

/// Prints as Python does, so that a download equals TensorBoard's byte for byte. In JSON, NaN and the
/// infinities are strings. These return the end of what they wrote.
char* print_real(char* out, double number, Syntax syntax);
char* print_value(char* out, const Chunk& chunk, std::size_t i, Syntax syntax);

void append_cell(std::string& text, const Cell& cell, Syntax syntax);
/// A text that a spreadsheet would take for a formula gets an apostrophe in front, as does one that has one.
std::string csv_text(std::string_view text);
/// Returns seconds since 1970 in the API's form of a time.
std::string format_wall_time(double seconds);

}  // namespace tbhub::agent::data
