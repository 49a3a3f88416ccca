#pragma once

#include "app/api/request.h"
#include "app/config/shard.h"

namespace nnpipe::app {

/* Throws Refusal if it is not JSON. */
Json readRequestBody(const std::string &text);

/* An input as the API gives it, with *** in place of each password. */
Json inputAsJson(const InputKeys &keys);

/* What a PUT, PATCH or DELETE makes of its input. Throws Refusal for what the API may not do. */
InputChange changeFor(const WriteRequest &request, const AppConfig &running, const Shard &shard,
                      bool isLeftOut = false);

} // namespace nnpipe::app
