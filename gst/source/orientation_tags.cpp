#include "gst/source/orientation_tags.h"

#include "gst/common/bin_elements.h"
#include "gst/source/mixer_watch.h"
#include "gst/source/picture_watch.h"
#include "gst/source/upstream.h"

namespace nnpipe {

namespace {

/*
 * A later tag event, as for a bit rate, replaces the one that had the orientation. So the pad keeps
 * that for the rest of its stream, as videoflip does.
 */
Orientation taggedOrientationAt(GstPad *sink)
{
    static const GQuark kTagKey = g_quark_from_static_string("nnpipe-orientation");
    static const GQuark kStreamKey = g_quark_from_static_string("nnpipe-orientation-stream");
    const auto numberIn = [&](GQuark key) {
        return GPOINTER_TO_UINT(g_object_get_qdata(G_OBJECT(sink), key));
    };
    const EventPtr start(gst_pad_get_sticky_event(sink, GST_EVENT_STREAM_START, 0));
    const guint stream = start ? gst_event_get_seqnum(start.get()) : 0;
    GQuark stated = numberIn(kStreamKey) == stream ? numberIn(kTagKey) : 0;
    /* The stream and the whole file each have an event of their own. */
    for (guint i = 0; const EventPtr event{gst_pad_get_sticky_event(sink, GST_EVENT_TAG, i)}; i++) {
        GstTagList *tags = nullptr;
        gst_event_parse_tag(event.get(), &tags);
        const char *tag = nullptr;
        if (gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &tag))
            stated = g_quark_from_string(tag);
    }
    g_object_set_qdata(G_OBJECT(sink), kTagKey, GUINT_TO_POINTER(stated));
    g_object_set_qdata(G_OBJECT(sink), kStreamKey, GUINT_TO_POINTER(stream));
    return stated ? Orientation::ofTag(g_quark_to_string(stated)) : Orientation();
}

/* Those of the elements before a pad that turn frames, with the same tag before and after them. */
std::vector<GstVideoOrientationMethod> turnsBefore(GstPad *sink, const Orientation &tagged)
{
    using Pads = std::vector<ObjectPtr<GstPad>>;
    const auto add = [](GstPad *pad, gpointer list) -> gboolean {
        Pads &known = *static_cast<Pads *>(list);
        if (std::ranges::count(known, pad, &ObjectPtr<GstPad>::get) == 0)
            known.emplace_back(GST_PAD(gst_object_ref(pad)));
        return FALSE;
    };
    std::vector<GstVideoOrientationMethod> turns;
    Pads sinks;
    add(sink, &sinks);
    for (size_t i = 0; i < sinks.size() && taggedOrientationAt(sinks[i].get()) == tagged; i++) {
        const ObjectPtr<GstPad> source(gst_pad_get_peer(sinks[i].get()));
        if (!source)
            continue;
        const ObjectPtr<GstElement> element(gst_pad_get_parent_element(source.get()));
        GstVideoOrientationMethod method = GST_VIDEO_ORIENTATION_IDENTITY;
        if (element && GST_IS_VIDEO_DIRECTION(element.get())) {
            const ObjectPtr<GstPad> own(gst_element_get_static_pad(element.get(), "sink"));
            if (own && taggedOrientationAt(own.get()) == tagged)
                g_object_get(element.get(), "video-direction", &method, nullptr);
        }
        if (method != GST_VIDEO_ORIENTATION_IDENTITY)
            turns.push_back(method);
        gst_pad_forward(source.get(), add, &sinks);
    }
    return turns;
}

/*
 * The videoflip of GStreamer 1.22 leaves the tag on the frames that it has turned. Whoever rotates
 * a tagged video is taken to have made it upright. A mirror does not do that.
 */
Orientation pendingOrientationAt(GstPad *sink)
{
    const Orientation tagged = taggedOrientationAt(sink);
    if (!tagged.turns())
        return {};
    Orientation pending = tagged;
    for (const GstVideoOrientationMethod method : turnsBefore(sink, tagged)) {
        if (method != GST_VIDEO_ORIENTATION_HORIZ && method != GST_VIDEO_ORIENTATION_VERT)
            return {};
        const bool across = method == GST_VIDEO_ORIENTATION_HORIZ;
        pending = Orientation{false, across, !across}.then(pending);
        if (pending.mirrors())
            pending = pending.then({.flipsX = true});
    }
    return pending;
}

} // namespace

/* The frame's own file knows best, unless the user has put a tag in its place. */
Orientation orientationAt(GstPad *sink, GstBuffer *frame)
{
    const Orientation pending = pendingOrientationAt(sink);
    const Orientation own = exifOrientationOf(frame).value_or(pending);
    const auto injectsTags = [](const auto &one) { return isMadeBy(one.get(), "taginject"); };
    return own == pending ||
                   std::ranges::any_of(FeedingElements(GST_PAD_PARENT(sink)).elements, injectsTags)
               ? pending
               : own;
}

DisplayGeometry statedGeometryAt(GstElement *element, const GstVideoInfo &info, GstBuffer *frame)
{
    const ObjectPtr<GstPad> sink(gst_element_get_static_pad(element, "sink"));
    return {orientationAt(sink.get(), frame),
            info.par_n > 0 && info.par_d > 0 ? static_cast<double>(info.par_n) / info.par_d : 1};
}

DisplayGeometry displayGeometryAt(GstElement *element, const GstVideoInfo &info, GstBuffer *frame)
{
    refuseIfMixedTurned(element, frame);
    return statedGeometryAt(element, info, frame);
}

} // namespace nnpipe
