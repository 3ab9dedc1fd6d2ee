#include "agent/index/server/reply.hpp"

#include <fmt/compile.h>
#include <isa-l/igzip_lib.h>

#include <array>

#include "agent/index/query/sampler.hpp"
#include "agent/index/server/printing.hpp"
#include "common/base/json.hpp"
#include "common/http/url.hpp"

namespace tbhub::agent::data {
namespace {

constexpr std::size_t kPieceBytes = 256 * kKiB;

void print_record(std::string& piece, const Slice& slice, std::size_t i, RecordFormat format) {
  using Punctuation = std::array<std::string_view, 4>;
  constexpr Punctuation kObject{R"({"wallTime":)", R"(,"step":)", R"(,"value":)", "}"};
  constexpr Punctuation kArray{"[", ",", ",", "]"};
  constexpr Punctuation kLine{"", ",", ",", "\r\n"};
  const Punctuation& marks = format == RecordFormat::Objects ? kObject
                             : format == RecordFormat::Csv   ? kLine
                                                             : kArray;
  const Chunk& chunk = *slice.chunk;
  const Syntax syntax = format == RecordFormat::Csv ? Syntax::Csv : Syntax::Json;
  std::array<char, 128> text{};
  char* out = std::ranges::copy(marks[0], text.data()).out;
  out = std::ranges::copy(marks[1], print_real(out, chunk.time(i), syntax)).out;
  out = std::ranges::copy(marks[2], fmt::format_to(out, FMT_COMPILE("{}"), chunk.steps[i])).out;
  if (format != RecordFormat::Positions) out = print_value(out, chunk, i, syntax);
  piece.append(text.data(), out);
  if (format == RecordFormat::Positions) {
    piece += fmt::format(R"("{}",{},{},{})", http::percent_encode(slice.file->path), chunk.offsets[i],
                         chunk.lengths[i], std::max<std::int64_t>(chunk.blob_counts[i], 0));
  }
  piece += marks[3];
}

/// One gzip stream, made piece by piece at ISA-L's quickest level that finds repeats.
class Compressor {
 public:
  Compressor() {
    isal_deflate_init(&stream_);
    stream_.level = 1;
    stream_.level_buf = scratch_.data();
    stream_.level_buf_size = scratch_.size();
    stream_.gzip_flag = IGZIP_GZIP;
  }
  Compressor(const Compressor&) = delete;

  std::string compress(std::string& piece, bool is_last) {
    stream_.next_in = reinterpret_cast<std::uint8_t*>(piece.data());
    stream_.avail_in = piece.size();
    stream_.end_of_stream = is_last ? 1 : 0;
    std::string compressed;
    do {
      const std::size_t used = compressed.size();
      stream_.avail_out = (piece.size() / 2) + kKiB;
      compressed.resize(used + stream_.avail_out);
      stream_.next_out = reinterpret_cast<std::uint8_t*>(&compressed[used]);
      if (isal_deflate(&stream_) != COMP_OK) throw Error(Code::Internal, "cannot compress a reply");
      compressed.erase(compressed.size() - stream_.avail_out);
    } while (stream_.avail_in > 0 || (is_last && stream_.internal_state.state != ZSTATE_END));
    return compressed;
  }

 private:
  isal_zstream stream_{};
  alignas(std::max_align_t) std::array<std::uint8_t, ISAL_DEF_LVL1_MEDIUM> scratch_{};
};

class ReplyStream final : public http::BodyStream, public std::enable_shared_from_this<ReplyStream> {
 public:
  ReplyStream(Reply reply, bool compresses, WorkerPool& workers)
      : reply_(std::move(reply)),
        compressor_(compresses ? std::make_unique<Compressor>() : nullptr),
        workers_(workers),
        first_(produce()) {}

  /// Returns the whole body, if it fits in one piece.
  std::optional<std::string> take_whole() {
    return first_->last ? std::optional(std::move(first_->bytes)) : std::nullopt;
  }

  void next(std::function<void(Piece)> deliver) override {
    if (first_) return deliver(*std::exchange(first_, std::nullopt));
    if (!workers_.submit([self = shared_from_this(), deliver] { deliver(self->produce()); }))
      deliver({.failed = true});
  }

 private:
  Piece produce() {
    Piece piece;
    while (piece.bytes.empty() && !piece.last) {
      piece.last = !reply_.produce(piece.bytes);
      if (compressor_) piece.bytes = compressor_->compress(piece.bytes, piece.last);
    }
    return piece;
  }

  Reply reply_;
  std::unique_ptr<Compressor> compressor_;
  WorkerPool& workers_;
  std::optional<Piece> first_;
};

}  // namespace

Reply& Reply::operator<<(std::string_view text) {
  parts_.back().text += text;
  return *this;
}

Reply& Reply::separate() {
  const std::string& text = parts_.back().text;
  return *this << (text.ends_with('[') || text.ends_with('{') ? "" : ",");
}

Reply& Reply::key(std::string_view name) { return separate() << json_string(name) << ":"; }

void Reply::add_records(Slices records, std::size_t limit, RecordFormat format) {
  Part& part = parts_.back();
  part = {std::move(part.text), std::move(records), limit, format};
  parts_.emplace_back();
}

bool Reply::produce(std::string& piece) {
  for (; !parts_.empty(); parts_.pop_front(), next_slice_.reset()) {
    Part& part = parts_.front();
    Slices& slices = part.records;
    if (!next_slice_) {
      piece += part.text;
      slices = (part.format == RecordFormat::Positions ? sample_evenly : sample_scalars)(slices, part.limit);
      next_slice_ = 0;
      is_first_record_ = true;
    }
    for (; *next_slice_ < slices.size(); ++*next_slice_) {
      for (Slice& slice = slices[*next_slice_]; slice.begin < slice.end; ++slice.begin) {
        if (piece.size() >= kPieceBytes) return true;
        if (!std::exchange(is_first_record_, false) && part.format != RecordFormat::Csv) piece += ',';
        print_record(piece, slice, slice.begin, part.format);
      }
    }
  }
  while (rest_ && piece.size() < kPieceBytes) {
    if (!rest_(piece)) rest_ = nullptr;
  }
  return rest_ != nullptr;
}

http::Response response_with(Reply reply, bool compresses, WorkerPool& workers) {
  http::Response response{.headers = {{"Content-Type", std::string(reply.content_type)},
                                      {"Cache-Control", "no-cache, must-revalidate"},
                                      {"Expires", "0"},
                                      {"X-Content-Type-Options", "nosniff"}}};
  if (!reply.file_name.empty())
    response.headers.add("Content-Disposition", fmt::format(R"(attachment; filename="{}")", reply.file_name));
  if (compresses) response.headers.add("Content-Encoding", "gzip");
  auto stream = std::make_shared<ReplyStream>(std::move(reply), compresses, workers);
  if (std::optional<std::string> whole = stream->take_whole()) {
    response.body = std::move(*whole);
  } else {
    response.stream = std::move(stream);
  }
  return response;
}

}  // namespace tbhub::agent::data
