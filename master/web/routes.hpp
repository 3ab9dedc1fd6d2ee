#pragma once

#include "master/http/route.hpp"

namespace tbhub::master {

struct WebServices {};

RouteTable<WebServices> web_routes();

}  // namespace tbhub::master
