/*
 * Opens, runs and closes the conformance model 100 times in one process, with new memory for each
 * frame. It fails on a wrong answer, or on a descriptor or thread that is left over.
 *
 * Usage: cycles MODULE MODEL DELEGATE
 */

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <dirent.h>
#include <dlfcn.h>
#include <unistd.h>

#include <nnpipe/backend.h>

namespace {

constexpr size_t kPixels = 8 * 12;

void require(bool condition, const char *text)
{
    if (condition)
        return;
    std::fprintf(stderr, "%s\n", text);
    std::exit(1);
}

int entriesOf(const char *path)
{
    DIR *folder = opendir(path);
    require(folder != nullptr, path);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

int resources()
{
    return entriesOf("/proc/self/fd") + entriesOf("/proc/self/task");
}

void runFrame(const NnpipeBackend &backend, void *session, float value)
{
    const std::vector<float> picture(kPixels * 3, value);
    std::vector<float> features(kPixels * 4);
    const NnpipeInput input = {{4, {1, 8, 12, 3}}, picture.data(), picture.size() * sizeof(float)};
    const NnpipeRun run = {sizeof(run), &input, 1,
                           [](void *host, size_t, const NnpipeShape *) { return host; },
                           features.data()};
    NnpipeError error = {};
    require(backend.run(session, &run, &error) == NNPIPE_OK, error.text);
    /* The first channel is the red of the picture. */
    require(std::abs(features[(kPixels - 1) * 4] - value) < 1e-4, "a frame got another's answer");
}

} // namespace

int main(int argc, char **argv)
{
    require(argc == 4, "usage: cycles MODULE MODEL DELEGATE");
    void *module = dlopen(argv[1], RTLD_NOW);
    require(module != nullptr, "cannot load the module");
    const NnpipeBackend &backend =
        *reinterpret_cast<decltype(&nnpipe_backend)>(dlsym(module, "nnpipe_backend"))();

    NnpipeOpenParams params = {sizeof(params), argv[2], argv[3], nullptr, 0, 2, 2};
    params.warn = [](void *, const char *text) { require(false, text); };
    params.cache_directory = [](void *, const char *) -> const char * { return nullptr; };
    int afterFirst = 0;
    for (int cycle = 0; cycle < 100; cycle++) {
        void *session = nullptr;
        NnpipeSessionInfo info = {sizeof(info)};
        NnpipeError error = {};
        require(backend.open(&params, &session, &info, &error) == NNPIPE_OK, error.text);
        for (int frame = 0; frame < 3; frame++)
            runFrame(backend, session, static_cast<float>(cycle * 3 + frame) / 300);
        backend.close(session);
        if (cycle == 0)
            afterFirst = resources();
    }
    /* A thread is still listed for a moment after it has been joined. */
    for (int wait = 0; wait < 100 && resources() > afterFirst; wait++)
        usleep(10000);
    require(resources() <= afterFirst, "descriptors or threads are left over");
}
