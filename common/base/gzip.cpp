#include "common/base/gzip.hpp"

#include <libdeflate.h>

#include <memory>

#include "common/base/error.hpp"

namespace tbhub {

std::string gzip(std::string_view bytes, Effort effort) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(static_cast<int>(effort)), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string compressed(libdeflate_gzip_compress_bound(compressor.get(), bytes.size()), '\0');
  compressed.resize(libdeflate_gzip_compress(compressor.get(), bytes.data(), bytes.size(), compressed.data(),
                                             compressed.size()));
  compressed.shrink_to_fit();
  return compressed;
}

std::string gunzip(std::string_view compressed, std::size_t size) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  std::string bytes(size, '\0');
  if (libdeflate_gzip_decompress(decompressor.get(), compressed.data(), compressed.size(), bytes.data(), size,
                                 nullptr) != LIBDEFLATE_SUCCESS) {
    throw Error(Code::Internal, "compressed data is damaged");
  }
  return bytes;
}

std::uint32_t crc32_after(std::uint32_t before, std::string_view bytes) {
  return bytes.empty() ? before : libdeflate_crc32(before, bytes.data(), bytes.size());
}

}  // namespace tbhub
