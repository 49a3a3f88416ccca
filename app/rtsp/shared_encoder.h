#pragma once

#include "app/config/app_config.h"
#include "app/plan/element_list.h"
#include "app/rtsp/rtsp_clients.h"
#include "app/runtime/frame.h"

namespace nnpipe::app {

/* The pipeline from raw frames to an output's RTSP clients. One thread may use it at a time. */
class SharedEncoder
{
public:
    SharedEncoder(const ElementList &encoding, RtspClients &clients);
    SharedEncoder(const SharedEncoder &) = delete;
    SharedEncoder &operator=(const SharedEncoder &) = delete;
    ~SharedEncoder();

    void requestKeyframe();
    /* It never waits. Throws if the encoder has failed. */
    void encode(const Frame &frame);

private:
    const ObjectPtr<GstElement> pipeline_;
    /* These belong to the pipeline. */
    GstElement *source_ = nullptr;
    GstElement *sink_ = nullptr;
};

} // namespace nnpipe::app
