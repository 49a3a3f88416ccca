#pragma once

#include "app/api/request_queue.h"
#include "app/status/status_store.h"

namespace nnpipe::app {

/* One call of the control API, whose caller has been let in. */
struct ApiCall {
    std::string method;
    /* What stands between the slashes after /api, with its escapes decoded. */
    std::vector<std::string> path;
    Options query;
    std::string body;
};

struct ApiAnswer {
    Reply reply;
    /* If set, this is the body. */
    Path file;
    const char *fileType = nullptr;
    /* The methods that the path has, if the call's is not among them. */
    std::string allowed;
};

/* app/web/openapi.json describes the calls. It may wait for the main loop. */
ApiAnswer answerApiCall(const ApiCall &call, const StatusStore &store, RequestQueue &requests);

} // namespace nnpipe::app
