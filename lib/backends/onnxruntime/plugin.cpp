/* Providers that come as a library of their own, and offer devices. */

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <mutex>

#include <dlfcn.h>

#include "backends/onnxruntime/log.h"
#include "backends/onnxruntime/provider.h"

namespace nnpipe::backend::ort {

namespace {

using Devices = std::vector<const OrtEpDevice *>;

struct Registration {
    size_t users = 0;
    std::string name;
    Devices devices;
};

/* A library is registered with the whole process, so sessions share it. By path. */
std::map<std::string, Registration> registrations;
std::mutex registrationsMutex;

Devices allDevices(const OrtEnv *environment)
{
    const OrtEpDevice *const *devices = nullptr;
    size_t count = 0;
    check(api().GetEpDevices(environment, &devices, &count));
    return {devices, devices + count};
}

/* One session's use of a plug-in. */
class Plugin
{
public:
    explicit Plugin(std::string path);
    ~Plugin();
    Plugin(const Plugin &) = delete;
    Plugin &operator=(const Plugin &) = delete;

    const Devices &devices() const { return devices_; }

private:
    Registration registerLibrary() const;

    std::string path_;
    Owned<OrtEnv> environment_ = makeEnvironment();
    Devices devices_;
};

Plugin::Plugin(std::string path) : path_(std::move(path))
{
    const std::scoped_lock lock(registrationsMutex);
    if (!registrations.contains(path_))
        registrations.emplace(path_, registerLibrary());
    registrations[path_].users++;
    devices_ = registrations[path_].devices;
}

Plugin::~Plugin()
{
    const std::scoped_lock lock(registrationsMutex);
    const auto found = registrations.find(path_);
    if (--found->second.users > 0)
        return;
    const Owned<OrtStatus> ignored(
        api().UnregisterExecutionProviderLibrary(environment_.get(), found->second.name.c_str()),
        api().ReleaseStatus);
    registrations.erase(found);
}

Registration Plugin::registerLibrary() const
{
    /* Some plug-ins take the name of their registration as that of their provider. */
    Registration registration;
    registration.name = std::filesystem::path(path_).filename().string();
    if (registration.name.find("providers_qnn") != std::string::npos)
        registration.name = "QNNExecutionProvider";

    const Devices before = allDevices(environment_.get());
    check(api().RegisterExecutionProviderLibrary(environment_.get(), registration.name.c_str(),
                                                 path_.c_str()),
          ("cannot load the plug-in provider " + path_).c_str(),
          "Check the path, and that the libraries that it needs are installed, or set delegate "
          "to none.",
          NNPIPE_ERROR_DELEGATE);
    /* The runtime would unload it with the last session, while threads of its own still run. */
    if (void *handle = dlopen(path_.c_str(), RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE))
        dlclose(handle);

    registration.devices = allDevices(environment_.get());
    std::erase_if(registration.devices, [&](const OrtEpDevice *device) {
        return std::ranges::count(before, device) > 0;
    });
    return registration;
}

struct Choice {
    const OrtEpDevice *device;
    DeviceType type;
    /* "GPU", or "GPU.1" for the second. */
    std::string name;
};

std::string metadata(const OrtEpDevice *device, const char *key)
{
    const char *value = api().GetKeyValue(api().EpDevice_EpMetadata(device), key);
    return value ? value : "";
}

std::vector<Choice> nameDevices(const Devices &devices)
{
    constexpr std::array kTypes = {"CPU", "GPU", "NPU"};
    std::vector<Choice> choices;
    for (const OrtEpDevice *device : devices) {
        /* Variants such as OpenVINOExecutionProvider.AUTO hide which device they use. */
        if (std::string_view(api().EpDevice_EpName(device)).find('.') != std::string_view::npos)
            continue;
        const DeviceType type = api().HardwareDevice_Type(api().EpDevice_Device(device));
        std::string name = metadata(device, "ov_device");
        if (name.empty()) {
            name = static_cast<size_t>(type) < kTypes.size() ? kTypes[type] : "other";
            if (const auto earlier = std::ranges::count(choices, type, &Choice::type))
                name += "." + std::to_string(earlier);
        }
        choices.push_back({device, type, name});
    }
    return choices;
}

/* The one that the options name or, failing that, the first NPU, GPU or CPU. */
Choice chooseDevice(const std::vector<Choice> &choices, Options &options, const std::string &path)
{
    if (choices.empty())
        throw Failure(NNPIPE_ERROR_DELEGATE,
                      "the plug-in provider " + path +
                          " finds no device that it can use. Check its driver, and that this user "
                          "may open the device, or set delegate to none.");
    const std::optional<std::string> wanted = options.take("device_type");
    if (!wanted)
        return *std::ranges::max_element(choices, {}, &Choice::type);

    std::string names;
    for (const Choice &choice : choices) {
        const std::string name = lowerCase(choice.name);
        if (const std::string sought = lowerCase(*wanted);
            sought == name || sought == name + ".0" || sought + ".0" == name)
            return choice;
        names += (names.empty() ? "" : ", ") + choice.name;
    }
    throw Failure(NNPIPE_ERROR_DELEGATE,
                  "the plug-in provider " + path + " finds no device '" + *wanted +
                      "'. Check its driver, or set the option device_type to one of: " + names +
                      ".");
}

} // namespace

Provider addPlugin(Request &request)
{
    std::string path = request.params.delegate;
    if (!api().RegisterExecutionProviderLibrary)
        fail(NNPIPE_ERROR_DELEGATE, "cannot load the plug-in provider " + path,
             "that needs version 1.22 or later",
             "Set NNPIPE_ONNXRUNTIME_LIBRARY to a newer library, or set delegate to none.");
    /* The runtime looks for a relative path beside its own library. */
    std::error_code ignored;
    if (std::filesystem::exists(path, ignored))
        path = std::filesystem::canonical(path).string();
    else if (path.find('/') != std::string::npos)
        path = std::filesystem::absolute(path).string();

    const auto plugin = std::make_shared<Plugin>(path);
    const Choice choice = chooseDevice(nameDevices(plugin->devices()), request.options, path);
    const std::string type = api().EpDevice_EpName(choice.device);
    Provider provider = {shortName(type), type, choice.name};
    provider.compiles = !hasKernels(provider.name);
    provider.library = plugin;
    applyDefaults(request, provider, metadata(choice.device, "version"));

    const Options &options = request.options;
    checkAdded(api().SessionOptionsAppendExecutionProvider_V2(
                   request.session, request.environment, &choice.device, 1, options.keys().data(),
                   options.values().data(), options.pairs().size()),
               provider, options);
    return provider;
}

} // namespace nnpipe::backend::ort
