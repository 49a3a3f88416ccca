#pragma once

#include <string>

/*
 * A stand-in for builds of ONNX Runtime that need hardware. It passes the model on to the real
 * library's CPU provider, and plays the other providers from the file `script` in the folder
 * $NNPIPE_STAND_IN, where it also lists their `calls`. It aborts on any call that the build that it
 * stands for would not take. It shares no declaration with the backend.
 */
#define STAND_IN_EXPORT extern "C" __attribute__((visibility("default")))

namespace stand_in {

using Status = void *;

void require(bool condition, const std::string &rule);
void record(const std::string &call);
/* Notes that the session is to have this provider, which must be in the build. */
Status append(const std::string &provider, const std::string &options);
Status makeError(const std::string &text);

} // namespace stand_in
