#pragma once

#include <microhttpd.h>

#include "app/web/viewer.h"
#include "base/handle.h"

namespace nnpipe::app {

/* One HTTP response. */
struct HttpAnswer {
    unsigned status;
    const char *type;
    /* Null if it could not be made. */
    Handle<MHD_Response, MHD_destroy_response> response;
    Options headers;

    static HttpAnswer of(unsigned status, std::string_view body,
                         const char *type = "text/plain; charset=utf-8");
    static HttpAnswer ofStream(std::unique_ptr<Viewer> viewer);
    /* `range` is the request's header of that name, without which some browsers play no video. */
    static HttpAnswer ofFile(const Path &file, const char *type, const std::string &range);

    MHD_Result send(MHD_Connection *connection) const;
};

} // namespace nnpipe::app
