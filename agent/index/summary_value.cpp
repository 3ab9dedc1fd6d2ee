#include "agent/index/summary_value.hpp"

#include <array>
#include <cmath>

#include "agent/index/protobuf.hpp"
#include "common/events/fields.hpp"

namespace tbhub::agent::data {
namespace {

using namespace events;
using protozero::pbf_reader;

// These are the forms from before plugins. Their contents say "converted to a tensor", and for audio "WAV".
constexpr Metadata kPlainScalar{"scalars", DataClass::Scalar};
constexpr Metadata kPlainHistogram{"histograms", DataClass::Tensor};
constexpr Metadata kPlainImage{"images", DataClass::Blobs, "\x10\x01"};
constexpr Metadata kPlainAudio{"audio", DataClass::Blobs, "\x10\x0b\x18\x01"};
/// An image's blobs are its width, its height and its bytes.
constexpr std::int64_t kBlobsOfPlainImage = 3;

constexpr std::size_t kMaxArgumentsBytes = std::size_t{256} * 1024;

/// Hugging Face's Trainer logs its arguments as the text `args`. PyTorch's writer adds the suffix.
bool holds_arguments(const SummaryValue& value) {
  return value.metadata.plugin == "text" && (value.tag == "args/text_summary" || value.tag == "args") &&
         value.text.size() <= kMaxArgumentsBytes;
}

DataClass class_of(std::string_view plugin) {
  const auto is_among = [plugin](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, plugin) != names.end();
  };
  if (plugin == "scalars") return DataClass::Scalar;
  if (is_among({"histograms", "text", "pr_curves", "mesh", "custom_scalars", "hparams"}))
    return DataClass::Tensor;
  if (is_among({"images", "audio", "graph_run_metadata", "graph_run_metadata_graph", "graph_keras_model"}))
    return DataClass::Blobs;
  return DataClass::Unknown;
}

Metadata read_metadata(pbf_reader message) {
  Metadata metadata;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_key(kMetadataPlugin):
        for (pbf_reader plugin = message.get_message(); plugin.next();) {
          if (plugin.tag_and_type() == bytes_key(kPluginName)) {
            metadata.plugin = get_bytes(plugin);
          } else if (plugin.tag_and_type() == bytes_key(kPluginContent)) {
            metadata.content = get_bytes(plugin);
          } else {
            plugin.skip();
          }
        }
        break;
      case bytes_key(kMetadataDisplayName):
        metadata.display_name = get_bytes(message);
        break;
      case bytes_key(kMetadataDescription):
        metadata.description = get_bytes(message);
        break;
      case varint_key(kMetadataClass): {
        const std::uint64_t number = message.get_uint64();
        metadata.data_class =
            static_cast<DataClass>(number <= static_cast<std::uint64_t>(DataClass::Blobs) ? number : 0);
        break;
      }
      default:
        message.skip();
    }
  }
  return metadata.plugin.empty() ? Metadata() : metadata;
}

enum class Encoding : std::uint8_t { None, Float, Double, Half, BFloat, Signed, Unsigned };

struct ElementType {
  Encoding encoding = Encoding::None;
  std::size_t bytes = 0;
  /// This field holds the elements unless `tensor_content` does.
  std::uint32_t field = 0;
};

/// Returns the type that has this number in TensorFlow.
ElementType element_type(std::uint64_t number) {
  using enum Encoding;
  static constexpr auto kTypes = [] {
    std::array<ElementType, 24> types{};
    types[1] = {Float, 4, kTensorFloats};
    types[2] = {Double, 8, kTensorDoubles};
    types[3] = {Signed, 4, kTensorInts};
    types[4] = {Unsigned, 1, kTensorInts};
    types[5] = {Signed, 2, kTensorInts};
    types[6] = {Signed, 1, kTensorInts};
    types[9] = {Signed, 8, kTensorInt64s};
    types[10] = {Unsigned, 1, kTensorBools};
    types[14] = {BFloat, 2, kTensorHalves};
    types[17] = {Unsigned, 2, kTensorInts};
    types[19] = {Half, 2, kTensorHalves};
    types[22] = {Unsigned, 4, kTensorUint32s};
    types[23] = {Unsigned, 8, kTensorUint64s};
    return types;
  }();
  return number < kTypes.size() ? kTypes.at(number) : ElementType();
}

double from_half(std::uint64_t bits) {
  const auto exponent = static_cast<int>((bits >> 10U) & 0x1fU);
  const auto fraction = static_cast<double>(bits & 0x3ffU);
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1f) size = fraction == 0 ? kNever : std::numeric_limits<double>::quiet_NaN();
  return (bits & 0x8000U) != 0 ? -size : size;
}

void set_real(SummaryValue& value, NumberType type, double number) {
  value.type = type;
  value.bits = std::bit_cast<std::int64_t>(number);
}

void set_element(SummaryValue& value, const ElementType& type, std::uint64_t bits) {
  const auto low = static_cast<std::uint32_t>(bits);
  const std::size_t unused = 64 - (8 * type.bytes);
  switch (type.encoding) {
    case Encoding::None:
      return;
    case Encoding::Float:
      return set_real(value, NumberType::Float32, std::bit_cast<float>(low));
    case Encoding::Double:
      return set_real(value, NumberType::Float64, std::bit_cast<double>(bits));
    case Encoding::Half:
      return set_real(value, NumberType::Float32, from_half(bits));
    case Encoding::BFloat:
      return set_real(value, NumberType::Float32, std::bit_cast<float>(low << 16U));
    case Encoding::Unsigned:
      if (static_cast<std::int64_t>(bits) < 0)
        return set_real(value, NumberType::Float64, static_cast<double>(bits));
      value.bits = static_cast<std::int64_t>(bits);
      break;
    case Encoding::Signed:
      value.bits = static_cast<std::int64_t>(bits << unused) >> unused;
  }
  value.type = NumberType::Int64;
}

std::optional<std::uint64_t> little_endian(std::string_view bytes, std::size_t length) {
  if (bytes.size() != length) return std::nullopt;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes.front(), length);
  return bits;
}

/// Returns the one element of a repeated field, packed or not.
std::optional<std::uint64_t> listed_element(pbf_reader tensor, const ElementType& type) {
  if (!tensor.next(type.field)) return std::nullopt;
  switch (tensor.wire_type()) {
    case protozero::pbf_wire_type::varint:
      return tensor.get_uint64();
    case protozero::pbf_wire_type::fixed32:
      return tensor.get_fixed32();
    case protozero::pbf_wire_type::fixed64:
      return tensor.get_fixed64();
    default:
      if (type.encoding == Encoding::Float || type.encoding == Encoding::Double)
        return little_endian(get_bytes(tensor), type.bytes);
      const auto packed = tensor.get_packed_uint64();
      return packed.size() == 1 ? std::optional(packed.front()) : std::nullopt;
  }
}

void read_tensor(const pbf_reader& whole, SummaryValue& value) {
  ElementType type;
  std::string_view content;
  std::optional<std::int64_t> first_size;
  bool has_one_element = true;
  for (pbf_reader tensor = whole; tensor.next();) {
    switch (tensor.tag_and_type()) {
      case varint_key(kTensorType):
        type = element_type(tensor.get_uint64());
        break;
      case bytes_key(kTensorContent):
        content = get_bytes(tensor);
        break;
      case bytes_key(kTensorStrings):
        value.text = get_bytes(tensor);
        break;
      case bytes_key(kTensorShape):
        for (pbf_reader shape = tensor.get_message();
             shape.next(kShapeDimension, protozero::pbf_wire_type::length_delimited);) {
          pbf_reader dimension = shape.get_message();
          const std::int64_t size =
              dimension.next(kDimensionSize, protozero::pbf_wire_type::varint) ? dimension.get_int64() : 0;
          first_size = first_size.value_or(size);
          has_one_element = has_one_element && size == 1;
        }
        break;
      default:
        tensor.skip();
    }
  }
  // Each blob takes at least two bytes, whatever the shape claims.
  value.blob_count =
      std::clamp<std::int64_t>(first_size.value_or(1), 0, static_cast<std::int64_t>(whole.length() / 2));
  if (!has_one_element || type.encoding == Encoding::None) return;
  const std::optional<std::uint64_t> bits =
      content.empty() ? listed_element(whole, type) : little_endian(content, type.bytes);
  if (bits) set_element(value, type, *bits);
}

}  // namespace

[[gnu::flatten, gnu::noinline]] SummaryValue read_summary_value(std::string_view bytes) {
  SummaryValue value;
  const Metadata* plain = nullptr;
  for (pbf_reader message = reader_of(bytes); message.next();) {
    switch (message.tag_and_type()) {
      case bytes_key(kValueTag):
        value.tag = get_bytes(message);
        continue;
      case fixed32_key(kValueScalar):
        plain = &kPlainScalar;
        set_real(value, NumberType::Float32, message.get_float());
        continue;
      case bytes_key(kValueTensor):
        read_tensor(message.get_message(), value);
        continue;
      case bytes_key(kValueMetadata):
        value.metadata = read_metadata(message.get_message());
        continue;
      case bytes_key(kValueNodeName):
        if (!value.tag.empty()) break;
        value.tag = get_bytes(message);
        continue;
      case bytes_key(kValueHistogram):
        plain = &kPlainHistogram;
        break;
      case bytes_key(kValueImage):
        plain = &kPlainImage;
        value.blob_count = kBlobsOfPlainImage;
        break;
      case bytes_key(kValueAudio):
        plain = &kPlainAudio;
        value.blob_count = 1;
        break;
      default:
        break;
    }
    message.skip();
  }
  if (holds_arguments(value)) value.metadata.arguments = value.text;
  if (value.metadata.data_class != DataClass::Unknown) return value;
  if (plain != nullptr) {
    value.metadata = *plain;
  } else {
    value.metadata.data_class = class_of(value.metadata.plugin);
  }
  return value;
}

}  // namespace tbhub::agent::data
