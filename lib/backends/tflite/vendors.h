#pragma once

#include <string>
#include <utility>
#include <vector>

#include <nnpipe/backend.h>

namespace nnpipe::backend::tflite {

/* In the order in which the delegate gets them, which matters to Arm NN. */
using Options = std::vector<std::pair<std::string, std::string>>;

/* Null if it is not set. */
const std::string *valueOf(const Options &options, const std::string &key);

/* What is particular to one maker's external delegate. */
struct Vendor {
    const char *name;
    /* The names under which the library is tried. */
    std::vector<std::string> libraries;
    /* Sentences that say where to get the library, and what to check if it will not work. */
    const char *source;
    const char *startRemedy;
    const char *modelRemedy;
    /* All the keys that it reads, between spaces, if it ignores others in silence. */
    const char *keys = nullptr;
    /* Completes the user's options, and says what the delegate then runs on. */
    std::string (*configure)(Options &options, uint32_t threads) = nullptr;
    /* False where there is nothing to keep, or the options have a cache of their own. */
    bool (*wantsCache)(const Options &options) = nullptr;
    /* Points the delegate's cache into a folder. */
    void (*addCache)(Options &options, const std::string &folder) = nullptr;
    /* Whether the cache holds one subgraph, which would then be loaded for each of them. */
    bool cachesOneSubgraph = false;
};

const std::vector<Vendor> &vendors();

/* By its short name, or by the file name of its library. Null for anyone else's delegate. */
const Vendor *findVendor(const std::string &delegate);

} // namespace nnpipe::backend::tflite
