#pragma once

#include <atomic>

#include <gst/base/gstbasetransform.h>

#include "gst/common/element_core.h"
#include "gst/common/queries.h"

namespace nnpipe {

/* What nnpreproc and nnpostproc share as GstBaseTransform elements. */
class TransformCore : public ElementCore
{
public:
    TransformCore(GstBaseTransform *transform, Section section)
        : ElementCore(transform, section), source_(transform->srcpad)
    {
    }

    /* Adds start, stop, events and queries to what ElementCore installs. */
    template <typename Instance>
    static void install(GstBaseTransformClass &transform, Section section);

protected:
    GstPad *source() const { return source_; }

    /* True once after each start, and after each change to the links downstream. */
    bool takeRelink() { return relinked_.exchange(false); }

    virtual void start() = 0;
    virtual void stop() = 0;
    /* Sees each event from upstream before it is passed on. */
    virtual void notice(GstEvent *event) = 0;
    /* Whether an event from downstream is to go no further. It is asked on any thread. */
    virtual bool absorbs(GstEvent *) const { return false; }
    /* The links downstream have changed. It is called on any thread. */
    virtual void noteRelink() {}
    /* Answers one of the plugin's own queries, on any thread. False for any other query. */
    virtual bool answer(GstQuery *query) = 0;

private:
    GstPad *source_;
    std::atomic<bool> relinked_ = true;
};

template <typename Instance>
void TransformCore::install(GstBaseTransformClass &transform, Section section)
{
    static constexpr auto kCoreOf = [](GstBaseTransform *self) -> TransformCore & {
        return *reinterpret_cast<Instance *>(self)->core;
    };
    static const GstBaseTransformClass *const kParent =
        GST_BASE_TRANSFORM_CLASS(g_type_class_peek_parent(&transform));

    ElementCore::install<Instance>(&transform, section);
    transform.start = [](GstBaseTransform *self) -> gboolean {
        TransformCore &core = kCoreOf(self);
        return core.guard(false, [&] {
            core.beginRun();
            core.relinked_ = true;
            core.start();
            return true;
        });
    };
    transform.stop = [](GstBaseTransform *self) -> gboolean {
        kCoreOf(self).stop();
        return TRUE;
    };
    transform.sink_event = [](GstBaseTransform *self, GstEvent *event) -> gboolean {
        TransformCore &core = kCoreOf(self);
        core.guard(false, [&] {
            core.notice(event);
            return true;
        });
        /* Caps are refused between the stopping of the two pads, which is no error to report. */
        return kParent->sink_event(self, event) || !gst_pad_is_active(core.source_);
    };
    transform.src_event = [](GstBaseTransform *self, GstEvent *event) -> gboolean {
        if (kCoreOf(self).absorbs(event)) {
            gst_event_unref(event);
            return TRUE;
        }
        if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE) {
            kCoreOf(self).relinked_ = true;
            kCoreOf(self).noteRelink();
        }
        return kParent->src_event(self, event);
    };
    transform.query = [](GstBaseTransform *self, GstPadDirection direction,
                         GstQuery *query) -> gboolean {
        TransformCore &core = kCoreOf(self);
        if (core.guard(false, [&] { return core.answer(query); }))
            return TRUE;
        if (!kParent->query(self, direction, query))
            return FALSE;
        if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY)
            core.addLatency(query);
        return TRUE;
    };
}

} // namespace nnpipe
