// The parts of Asio and Beast that are no templates, compiled once instead of in every file.

#include <utility>

#include <boost/asio/impl/src.hpp>
#include <boost/asio/ssl/impl/src.hpp>
#include <boost/beast/src.hpp>
