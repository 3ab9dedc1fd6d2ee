#pragma once

#include <cstdint>

/// Field numbers in TensorBoard's protobuf messages, each named after its message.
namespace tbhub::events {

constexpr std::uint32_t kEventTime = 1;
constexpr std::uint32_t kEventStep = 2;
constexpr std::uint32_t kEventGraph = 4;
constexpr std::uint32_t kEventSummary = 5;
constexpr std::uint32_t kEventSessionLog = 7;
constexpr std::uint32_t kEventRunMetadata = 8;

constexpr std::uint32_t kSessionLogStatus = 1;
/// The status that marks a restart.
constexpr std::int32_t kSessionStarted = 1;
constexpr std::uint32_t kRunMetadataTag = 1;

constexpr std::uint32_t kSummaryValue = 1;
constexpr std::uint32_t kValueTag = 1;
constexpr std::uint32_t kValueScalar = 2;
constexpr std::uint32_t kValueImage = 4;
constexpr std::uint32_t kValueHistogram = 5;
constexpr std::uint32_t kValueAudio = 6;
constexpr std::uint32_t kValueNodeName = 7;
constexpr std::uint32_t kValueTensor = 8;
constexpr std::uint32_t kValueMetadata = 9;

constexpr std::uint32_t kMetadataPlugin = 1;
constexpr std::uint32_t kMetadataDisplayName = 2;
constexpr std::uint32_t kMetadataDescription = 3;
constexpr std::uint32_t kMetadataClass = 4;
constexpr std::uint32_t kPluginName = 1;
constexpr std::uint32_t kPluginContent = 2;

constexpr std::uint32_t kTensorType = 1;
constexpr std::uint32_t kTensorShape = 2;
constexpr std::uint32_t kTensorContent = 4;
constexpr std::uint32_t kTensorFloats = 5;
constexpr std::uint32_t kTensorDoubles = 6;
constexpr std::uint32_t kTensorInts = 7;
constexpr std::uint32_t kTensorStrings = 8;
constexpr std::uint32_t kTensorInt64s = 10;
constexpr std::uint32_t kTensorBools = 11;
constexpr std::uint32_t kTensorHalves = 13;
constexpr std::uint32_t kTensorUint32s = 16;
constexpr std::uint32_t kTensorUint64s = 17;
constexpr std::uint32_t kShapeDimension = 2;
constexpr std::uint32_t kDimensionSize = 1;

}  // namespace tbhub::events
