#pragma once

#include <string>
#include <string_view>

namespace nnpipe::app {

/* From the file, or if that is empty from NNPIPE_HTTP_TOKEN. It is empty if there is none. */
std::string readToken(const std::string &file);

/* Whether an Authorization header holds the token: as a Bearer token, or any user's password. */
bool holdsToken(std::string_view authorization, const std::string &token);

/*
 * Whether a Host header names this machine. A web site can point its own name at loopback, and so
 * have a visitor's browser fetch the video for it.
 */
bool namesLoopback(const std::string &host);

/*
 * Whether a request's headers show that another web site has made a browser send it. A browser adds
 * the token that it has been given to such a request too.
 */
bool comesFromAnotherSite(std::string_view fetchSite, std::string_view origin,
                          std::string_view host);

} // namespace nnpipe::app
