#pragma once

#include "master/http/route.hpp"
#include "master/proxy/assets.hpp"

namespace tbhub::master {

struct ProxyServices {
  Assets& assets;
};

RouteTable<ProxyServices> proxy_routes();

}  // namespace tbhub::master
