#pragma once

#include <stdexcept>
#include <vector>

#include "app/status/json_output.h"

namespace nnpipe::app {

/* The answer to a call of the API. */
struct Reply {
    unsigned status = 200;
    /* Null for no body. */
    Json body;

    static Reply refusal(unsigned status, const std::vector<std::string> &errors)
    {
        return {status, {{"errors", errors}}};
    }
};

/* Thrown for a call that is refused. */
struct Refusal : std::runtime_error {
    Refusal(unsigned code, const std::string &text) : std::runtime_error(text), status(code) {}

    unsigned status;
};

/* A call that changes something, and so is for the main loop. */
struct WriteRequest {
    enum class Kind { Put, Patch, Delete, ResetCounts };

    Kind kind = Kind::Put;
    /* Empty resets the counts of all inputs. */
    std::string input;
    Json body;
};

} // namespace nnpipe::app
