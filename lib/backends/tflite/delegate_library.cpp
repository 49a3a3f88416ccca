#include "backends/tflite/delegate_library.h"

#include <array>

#include <dlfcn.h>

#include "backends/tflite/interpreter.h"

namespace nnpipe::backend::tflite {

namespace {

/* The delegate's callback has no argument that could say whose it is. */
thread_local std::array<char, 400> complaint;

void complain(const char *text)
{
    if (text && !complaint[0])
        std::snprintf(complaint.data(), complaint.size(), "%s", text);
}

[[noreturn]] void refuseName(const std::string &name)
{
    std::string names = "none, xnnpack";
    for (const Vendor &vendor : vendors())
        names += std::string(", ") + vendor.name;
    throw Failure(NNPIPE_ERROR_DELEGATE, "the tflite backend has no delegate '" + name +
                                             "'. Set delegate to " + names +
                                             " or the path of a delegate's library.");
}

} // namespace

DelegateLibrary::DelegateLibrary(const std::string &delegate)
    : name_(delegate), vendor_(findVendor(delegate))
{
    const bool isFile =
        delegate.find('/') != std::string::npos || delegate.find(".so") != std::string::npos;
    if (!isFile && !vendor_)
        refuseName(delegate);

    void *handle = open(isFile ? std::vector{delegate} : vendor_->libraries);
    create_ = reinterpret_cast<decltype(create_)>(dlsym(handle, "tflite_plugin_create_delegate"));
    destroy_ =
        reinterpret_cast<decltype(destroy_)>(dlsym(handle, "tflite_plugin_destroy_delegate"));
    if (!create_ || !destroy_)
        fail("lacks tflite_plugin_create_delegate or tflite_plugin_destroy_delegate. Name the "
             "library of an external delegate for TensorFlow Lite.");
}

void *DelegateLibrary::open(const std::vector<std::string> &candidates)
{
    std::string absent;
    for (const std::string &candidate : candidates) {
        file_ = candidate;
        if (void *handle = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL))
            return handle;
        const std::string reason = dlerror();
        if (!reason.starts_with(candidate + ": cannot open"))
            fail("is there, but cannot be loaded" + asReason(reason) +
                 ". Install the libraries that it needs, or a build of it for this system.");
        if (absent.empty())
            absent = reason;
    }
    file_ = candidates.front();
    fail("cannot be loaded" + asReason(absent) + ". " +
         (vendor_ ? vendor_->source + std::string(" If it is elsewhere, set") : "Set") +
         " delegate to the library's full path.");
}

Owned<TfLiteDelegate> DelegateLibrary::create(Options &options) const
{
    std::vector<char *> keys;
    std::vector<char *> values;
    for (auto &[key, value] : options) {
        keys.push_back(key.data());
        values.push_back(value.data());
    }

    complaint[0] = '\0';
    try {
        if (TfLiteDelegate *delegate = create_(keys.data(), values.data(), keys.size(), complain))
            return {delegate, destroy_};
    } catch (const std::exception &exception) {
        complain(exception.what());
    } catch (...) {
        complain("it threw an exception");
    }
    fail("does not start" + (complaint[0] ? asReason(complaint.data()) : ", and gives no reason") +
         ". " + (vendor_ ? vendor_->startRemedy : "Check its options and its device."));
}

void DelegateLibrary::fail(const std::string &what) const
{
    throw Failure(NNPIPE_ERROR_DELEGATE,
                  "the delegate " + name_ + (file_ == name_ ? " " : " (" + file_ + ") ") + what);
}

} // namespace nnpipe::backend::tflite
