#pragma once

#include "master/boards/routes.hpp"
#include "master/uploads/snapshotter.hpp"

namespace tbhub::master {

struct UploadServices {
  BoardServices boards;
  UploadStorage& storage;
  Snapshotter& snapshotter;
  /// Keeps two clients that begin the same upload at once from making a board each.
  std::shared_ptr<Mutex> opening = std::make_shared<Mutex>();
};

RouteTable<UploadServices> upload_routes();

}  // namespace tbhub::master
