#pragma once

#include <memory>

#include "core/picture.h"
#include "core/results.h"
#include "gst/common/handles.h"

namespace nnpipe {

/* The three elements between an appsrc and an appsink. Their warnings go to standard error. */
class PicturePipeline
{
public:
    /* Each setting is KEY=VALUE, and goes to the element that has that property. */
    PicturePipeline(const std::string &model, const std::vector<std::string> &settings);
    PicturePipeline(const PicturePipeline &) = delete;
    PicturePipeline &operator=(const PicturePipeline &) = delete;
    ~PicturePipeline();

    void push(const Picture &picture);
    /* The results of the oldest picture that was pushed. An element's error is thrown. */
    std::shared_ptr<const FrameResults> pull();

private:
    GstElement *add(const char *factory);
    void readBus();

    ObjectPtr<GstElement> pipeline_;
    /* The pipeline owns these. */
    GstElement *source_ = nullptr;
    GstElement *sink_ = nullptr;
};

} // namespace nnpipe
