/* The functions that TI's fork adds, as of the SDK in TIDL_SDK. 120 stands for those after 11.0. */

#include <cfloat>
#include <cstring>

#include "stand_in.h"

namespace stand_in {

namespace {

struct Options {
#if TIDL_SDK == 80
    char import[512];
    int debugLevel;
    int tensorBits;
    char toolsPath[512];
    char folder[512];
#elif TIDL_SDK < 120
    int debugLevel;
    char folder[512];
    int priority;
    float delay;
#if TIDL_SDK >= 90
    int core;
#endif
#else
    struct {
        char key[512];
        char value[512];
    } pairs[24];
    int count;
#endif
};

std::string textOf(const char (&text)[512])
{
    require(std::memchr(text, 0, sizeof(text)), "strings end within their arrays");
    return text;
}

[[maybe_unused]] const Options *initialized;

} // namespace

#if TIDL_SDK == 80

STAND_IN_EXPORT Status OrtSessionOptionsAppendExecutionProvider_Tidl(void *, Options *options)
{
    require(textOf(options->import) == "no" && options->tensorBits == 8 &&
                textOf(options->toolsPath).empty(),
            "the options are those for inference");
    return append("TIDL", "\tartifacts_folder=" + textOf(options->folder) +
                              "\tdebug_level=" + std::to_string(options->debugLevel));
}

#elif TIDL_SDK < 120

STAND_IN_EXPORT Status OrtSessionsOptionsSetDefault_Tidl(Options *options)
{
    *options = {};
    options->delay = FLT_MAX;
#if TIDL_SDK >= 90
    options->core = 1;
#endif
    initialized = options;
    return nullptr;
}

STAND_IN_EXPORT Status OrtSessionOptionsAppendExecutionProvider_Tidl(void *, Options *options)
{
    require(options == initialized, "the options are initialised");
    std::string fields = "\tartifacts_folder=" + textOf(options->folder) +
                         "\tdebug_level=" + std::to_string(options->debugLevel) +
                         "\tpriority=" + std::to_string(options->priority);
    if (options->delay != FLT_MAX)
        fields += "\tmax_pre_empt_delay=" + std::to_string(static_cast<int>(options->delay));
#if TIDL_SDK >= 90
    fields += "\tcore_number=" + std::to_string(options->core);
#endif
    return append("TIDL", fields);
}

#else

STAND_IN_EXPORT Status OrtSessionOptionsInitialize_Tidl(Options *options)
{
    *options = {};
    initialized = options;
    return nullptr;
}

STAND_IN_EXPORT Status OrtSessionOptionsSet_Tidl(Options *options, const char *key,
                                                 const char *value)
{
    require(options == initialized, "the options are initialised");
    require(std::strlen(key) < 512 && std::strlen(value) < 512, "nothing would be cut short");
    if (options->count == 24)
        return makeError("Maximum number of options reached");
    std::memcpy(options->pairs[options->count].key, key, std::strlen(key) + 1);
    std::memcpy(options->pairs[options->count++].value, value, std::strlen(value) + 1);
    return nullptr;
}

STAND_IN_EXPORT Status OrtSessionOptionsAppendExecutionProvider_Tidl(void *, Options *options)
{
    require(options == initialized, "the options are initialised");
    std::string fields;
    for (int i = 0; i < options->count; i++)
        fields += "\t" + textOf(options->pairs[i].key) + "=" + textOf(options->pairs[i].value);
    return append("TIDL", fields);
}

#endif

} // namespace stand_in
