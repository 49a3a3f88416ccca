#pragma once

#include "backends/common/adapter.h"
#include "backends/tflite/api.h"
#include "backends/tflite/vendors.h"

namespace nnpipe::backend::tflite {

/* A library that exports tflite_plugin_create_delegate. Like a runtime, it is never unloaded. */
class DelegateLibrary
{
public:
    /* Takes a vendor's short name, or a library's name or path. */
    explicit DelegateLibrary(const std::string &delegate);

    /* Some delegates keep pointers into the options, which must outlive them unchanged. */
    Owned<TfLiteDelegate> create(Options &options) const;

    /* Null for a library that is not known. */
    const Vendor *vendor() const { return vendor_; }
    const std::string &file() const { return file_; }
    /* Throws a Failure that says "the delegate NAME " and then `what`. */
    [[noreturn]] void fail(const std::string &what) const;

private:
    void *open(const std::vector<std::string> &candidates);

    std::string name_;
    const Vendor *vendor_;
    std::string file_;
    TfLiteDelegate *(*create_)(char **, char **, size_t, void (*)(const char *)) = nullptr;
    void (*destroy_)(TfLiteDelegate *) = nullptr;
};

} // namespace nnpipe::backend::tflite
