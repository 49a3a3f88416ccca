#pragma once

#include "config/value.h"

namespace nnpipe::app {

/* Where the app serves an output's video. */
struct RtspAddress {
    /* An IP address, without brackets. */
    std::string host;
    int port = 0;
    /* With its first slash. */
    std::string path;
    /* Both are empty if anyone may watch. */
    std::string user;
    std::string password;

    /* Errors never quote the text, which may hold a password. */
    static RtspAddress parse(const Value &value);
};

} // namespace nnpipe::app
