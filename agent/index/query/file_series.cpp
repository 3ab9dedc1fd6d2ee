#include "agent/index/query/file_series.hpp"

namespace tbhub::agent::data {

void FileSeries::add_part(FileSeries part) {
  end_time = std::max(end_time, part.end_time);
  std::ranges::move(part.entries, std::back_inserter(entries));
}

FileSeries FileSeriesReader::read(const EventFile& file) {
  FileSeries file_series{&file, file.max_time()};
  for (const Segment& segment : file.segments) {
    skipped_ += segment.skipped;
    for (const Block& block : segment.blocks) {
      if (block.restart) file_series.entries.emplace_back(*block.restart);
      for (const Chunk& chunk : block.chunks) {
        const Metadata*& metadata = latest_[chunk.tag];
        const bool has_plugin = !chunk.metadata.plugin.empty();
        if (has_plugin) metadata = &chunk.metadata;
        const Slice whole{&file, &chunk, 0, chunk.count};
        Slices slices;
        if (has_plugin || (metadata != nullptr && metadata->data_class != DataClass::Scalar)) {
          append_slice(slices, whole);
        } else if (metadata != nullptr) {
          append_if(slices, whole, [&chunk](std::size_t i) { return chunk.blob_counts[i] == kIsNumber; });
        }
        skipped_ += static_cast<std::int64_t>(chunk.count - size_of(slices));
        if (!slices.empty()) file_series.entries.emplace_back(Series{chunk.tag, metadata, std::move(slices)});
      }
    }
  }
  return file_series;
}

}  // namespace tbhub::agent::data
