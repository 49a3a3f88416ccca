#include "backends/litert/vulkan.h"

#include <cstdint>

#include <dlfcn.h>

namespace nnpipe::backend::litert {

namespace {

/* VkInstanceCreateInfo, with no layers and no extensions. */
struct InstanceRequest {
    int32_t structureType = 1;
    void *unused[7] = {};
};

template <typename Function>
Function *find(void *library, const char *name)
{
    return reinterpret_cast<Function *>(dlsym(library, name));
}

} // namespace

std::string whyNoVulkan()
{
    void *library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return dlerror();
    auto *create = find<int(const InstanceRequest *, void *, void **)>(library, "vkCreateInstance");
    auto *list = find<int(void *, uint32_t *, void *)>(library, "vkEnumeratePhysicalDevices");
    auto *destroy = find<void(void *, void *)>(library, "vkDestroyInstance");

    const InstanceRequest request;
    void *instance = nullptr;
    if (!create || !list || !destroy || create(&request, nullptr, &instance) != 0)
        return "Vulkan has no driver";
    uint32_t count = 0;
    list(instance, &count, nullptr);
    destroy(instance, nullptr);
    return count > 0 ? "" : "no Vulkan driver has a device";
}

} // namespace nnpipe::backend::litert
