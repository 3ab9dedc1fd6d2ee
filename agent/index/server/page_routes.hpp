#pragma once

#include "agent/index/server/reply.hpp"

/// The requests of TensorBoard's page that are about scalars, with TensorBoard's own answers.
namespace tbhub::agent::data {

/// Fills in the reply. False if the request is TensorBoard's to answer: it is for images, say, or needs
/// Markdown, or is wrong in a way that TensorBoard has its own words for.
bool answer_page(const http::Request& request, Reply& reply);

}  // namespace tbhub::agent::data
