/*
 * Gives the real OpenVINO a device called TWIN, whose work the CPU does. All other calls reach the
 * real library, which this one is linked to. The first device of a list takes the whole model.
 */

#include <cstdarg>
#include <cstring>
#include <set>
#include <string>

#include <dlfcn.h>
#include <openvino/c/openvino.h>

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

namespace {

std::set<std::string> switchedOff;
std::string running;

const char *realDevice(const char *device)
{
    return device && std::strcmp(device, "TWIN") == 0 ? "CPU" : device;
}

} // namespace

ov_status_e ov_core_get_property(const ov_core_t *core, const char *device, const char *key,
                                 char **value)
{
    return REAL(ov_core_get_property)(core, realDevice(device), key, value);
}

ov_status_e ov_core_set_property(const ov_core_t *core, const char *device, ...)
{
    va_list arguments;
    va_start(arguments, device);
    const char *key = va_arg(arguments, const char *);
    const char *value = va_arg(arguments, const char *);
    va_end(arguments);
    if (std::strcmp(value, "NO") == 0)
        switchedOff.insert(key);
    return REAL(ov_core_set_property)(core, realDevice(device), key, value);
}

ov_status_e ov_core_compile_model(const ov_core_t *core, const ov_model_t *model,
                                  const char *device, size_t count, ov_compiled_model_t **compiled,
                                  ...)
{
    const std::string name = device;
    const bool mayFallBack =
        name.starts_with("AUTO") && !(switchedOff.contains("ENABLE_STARTUP_FALLBACK") &&
                                      switchedOff.contains("ENABLE_RUNTIME_FALLBACK"));
    if (count != 0 || mayFallBack)
        return INVALID_C_PARAM;
    const size_t list = name.find(':') + 1;
    running = name.substr(list, name.find(',') - list);
    return REAL(ov_core_compile_model)(core, model, "CPU", 0, compiled);
}

ov_status_e ov_compiled_model_get_property(const ov_compiled_model_t *compiled, const char *key,
                                           char **value)
{
    const ov_status_e status = REAL(ov_compiled_model_get_property)(compiled, key, value);
    if (status != OK || std::strcmp(key, "EXECUTION_DEVICES") != 0)
        return status;
    ov_free(*value);
    *value = new char[running.size() + 1];
    std::memcpy(*value, running.c_str(), running.size() + 1);
    return OK;
}
