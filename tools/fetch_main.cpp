/* `nnpipe models fetch` alone, so that scripts/demo shows boxes before the app is compiled. */

#include <cstdio>
#include <exception>

#include "tools/support/zoo_fetch.h"

int main(int argc, char **argv)
try {
    nnpipe::fetchModels({argv + 1, argv + argc}, [](const nnpipe::ZooEntry &) {});
    return 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "nnpipe: %s\n", error.what());
    return 1;
}
