#include "agent/index/runs/filter.hpp"

#include <array>
#include <cmath>

#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent::data {
namespace {

constexpr std::size_t kMaxFilterBytes = 4 * kKiB;
constexpr int kMaxFilterDepth = 32;
constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kWordEnds = " \t\r\n<>=!~()&|";
/// Each operator comes before any that it begins with.
constexpr std::array<std::string_view, 8> kOperators{"<=", ">=", "==", "!=", "<", ">", "=", "~"};

using Matches = std::function<bool(const RunRow&)>;

struct Comparison {
  TableColumn column;
  std::string_view operation;
  std::string literal;
  std::optional<long double> number = number_in(std::string_view(literal));

  [[nodiscard]] std::partial_ordering order_of(const Cell& cell) const {
    const auto* text = std::get_if<std::string_view>(&cell);
    if (column.kind == TableColumn::Kind::Flags)
      return contains(split(*text, ' '), lower(literal)) ? std::partial_ordering::equivalent
                                                         : std::partial_ordering::unordered;
    if (column.kind == TableColumn::Kind::Name) return *text <=> std::string_view(literal);
    if (const std::optional<long double> value = number_in(cell); value && number) {
      if (std::isnan(*value) && std::isnan(*number)) return std::partial_ordering::equivalent;
      // A logged 0.9 is the float nearest to it, and must not count as less than 0.9.
      return *value <=> (std::holds_alternative<float>(cell) ? static_cast<float>(*number) : *number);
    }
    if (const bool* truth = std::get_if<bool>(&cell))
      return equal_ignoring_case(literal, *truth ? "true" : "false") ? std::partial_ordering::equivalent
                                                                     : std::partial_ordering::unordered;
    if (text == nullptr || number) return std::partial_ordering::unordered;
    return *text <=> std::string_view(literal);
  }

  bool operator()(const RunRow& row) const {
    const Cell cell = column.cell(row);
    if (operation == "~") {
      const auto* text = std::get_if<std::string_view>(&cell);
      return text != nullptr && lower(*text).find(lower(literal)) != std::string::npos;
    }
    const std::partial_ordering order = order_of(cell);
    if (operation == "!=") return !std::is_eq(order);
    return (std::is_eq(order) && operation.ends_with('=')) ||
           (std::is_lt(order) && operation.starts_with('<')) ||
           (std::is_gt(order) && operation.starts_with('>'));
  }
};

class FilterParser {
 public:
  FilterParser(const RunTable& table, std::string_view text) : table_(table), text_(text), rest_(text) {}

  RunFilter parse() {
    Matches matches = any_of(0);
    if (!rest().empty()) fail("expected 'and' or 'or'");
    return {std::move(matches), std::move(columns_)};
  }

 private:
  [[noreturn]] void fail(std::string_view problem) {
    const std::string_view read = text_.substr(0, text_.size() - rest().size());
    const auto characters = std::ranges::count_if(read, [](unsigned char c) { return (c & 0xC0U) != 0x80U; });
    throw Error(Code::InvalidArgument, "{} at character {}, {}", problem, characters + 1,
                rest().empty() ? "where the filter ends" : "before " + quote(rest()));
  }

  std::string_view rest() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpaces), rest_.size()));
    return rest_;
  }

  std::string_view next_word() { return rest().substr(0, rest().find_first_of(kWordEnds)); }

  bool take(std::string_view symbol) {
    if (!rest().starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  bool take_keyword(std::string_view keyword) {
    return equal_ignoring_case(next_word(), keyword) && take(next_word());
  }

  /// Takes a word, or any text in quotes.
  std::string_view take_text(std::string_view what) {
    if (rest().find_first_of("\"'`") == 0) {
      const std::size_t end = rest_.find(rest_.front(), 1);
      if (end == std::string_view::npos) fail("a quote is not closed");
      return std::exchange(rest_, rest_.substr(end + 1)).substr(1, end - 1);
    }
    const std::string_view word = next_word();
    if (word.empty()) fail(fmt::format("expected {}", what));
    take(word);
    return word;
  }

  TableColumn take_column() {
    const std::string_view name = take_text("a column");
    const std::optional<TableColumn::Statistic> statistic = statistic_named(name);
    if (!statistic || !take("(")) return find_column(table_, name);
    const std::string_view tag = take_text("a tag");
    if (!take(")")) fail("expected ')'");
    return TableColumn::of_metric(find_tag(table_, tag), *statistic);
  }

  Matches comparison() {
    const TableColumn column = columns_.emplace_back(take_column());
    const auto* operation =
        std::ranges::find_if(kOperators, [this](std::string_view one) { return take(one); });
    if (operation == kOperators.end()) fail("expected one of < <= = != >= > ~");
    const std::string_view before = rest();
    Comparison test{column, *operation, std::string(take_text("a value"))};
    const bool holds_numbers = column.kind != TableColumn::Kind::Name &&
                               column.kind != TableColumn::Kind::Flags &&
                               column.kind != TableColumn::Kind::Hyperparameter;
    if (holds_numbers && !test.number) {
      rest_ = before;
      fail("expected a number");
    }
    return test;
  }

  Matches term(int depth) {
    if (depth > kMaxFilterDepth) fail(fmt::format("the filter is nested over {} deep", kMaxFilterDepth));
    if (take_keyword("not")) return std::not_fn(term(depth + 1));
    if (!take("(")) return comparison();
    Matches inner = any_of(depth + 1);
    if (!take(")")) fail("expected ')'");
    return inner;
  }

  Matches all_of(int depth) {
    std::vector<Matches> terms{term(depth)};
    while (take_keyword("and") || take("&&")) terms.push_back(term(depth));
    return [all = std::move(terms)](const RunRow& row) {
      return std::ranges::all_of(all, [&row](const Matches& one) { return one(row); });
    };
  }

  Matches any_of(int depth) {
    std::vector<Matches> terms{all_of(depth)};
    while (take_keyword("or") || take("||")) terms.push_back(all_of(depth));
    return [all = std::move(terms)](const RunRow& row) {
      return std::ranges::any_of(all, [&row](const Matches& one) { return one(row); });
    };
  }

  const RunTable& table_;
  std::string_view text_;
  std::string_view rest_;
  TableColumns columns_;
};

}  // namespace

RunFilter parse_filter(const RunTable& table, std::string_view text) {
  if (text.size() > kMaxFilterBytes)
    throw Error(Code::InvalidArgument, "a filter may have {} bytes; shorten it", kMaxFilterBytes);
  if (trim(text).empty()) return {[](const RunRow& /*row*/) { return true; }};
  return FilterParser(table, text).parse();
}

}  // namespace tbhub::agent::data
