// SPDX-License-Identifier: GPL-2.0-only

// Boost.JSON is compiled here, so that the module needs Boost's headers alone.
#include <boost/json/src.hpp>
