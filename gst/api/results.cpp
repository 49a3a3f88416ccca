#include <cmath>

#include "gst/api/tree.h"
#include "gst/meta/attachment.h"
#include "publish/json.h"
#include "results/kept_tensors.h"

namespace nnpipe::api {
namespace {

template <typename Node>
Node *itemOf(NnpipeResults *results, std::vector<Node *> NnpipeResults::*list, guint index)
{
    g_return_val_if_fail(results, nullptr);
    return index < (results->*list).size() ? (results->*list)[index] : nullptr;
}

template <typename Node>
guint lengthOf(NnpipeResults *results, std::vector<Node *> NnpipeResults::*list)
{
    g_return_val_if_fail(results, 0);
    return (results->*list).size();
}

Category categoryOf(const char *label, int classId) noexcept
{
    return {kApplicationModel, classId, StringPtr(g_utf8_make_valid(label ? label : "", -1)).get()};
}

NnpipeResults *read(GstBuffer *buffer) noexcept
{
    const MetaPayload<FrameResults> found = ResultsMeta::get(buffer);
    const MetaPayload<InferenceMetaData> work = InferenceMeta::get(buffer);
    if (!found.payload && !work.payload)
        return nullptr;

    FrameResults results =
        found.payload ? found.payload->movedTo(found.frame, found.place) : FrameResults(work.frame);
    if (work.payload) {
        const InferenceRequest &own = work.payload->own;
        keepTensors(*work.payload, Transform::between(Box::of(own.stamp.size), work.place),
                    results);
        if (!found.payload && results.keptTensors.empty())
            results.status =
                own.state == InferenceRequest::State::Failed ? Status::Failed : Status::Skipped;
    }
    return Tree::plant(std::move(results));
}

void attach(FrameResults results, GstBuffer *buffer) noexcept
{
    const Size frame = results.frame;
    attachResults(buffer, std::move(results), Box::of(frame), frame, false,
                  ResultsMeta::get(buffer).scalers);
}

gchar *jsonOf(const FrameResults &results, bool withPredictions = true) noexcept
{
    return g_strdup(toJson(results, {.withPredictions = withPredictions}).c_str());
}

gchar *jsonOf(const Attributes &attributes) noexcept
{
    return g_strdup(toJson(attributes).c_str());
}

} // namespace
} // namespace nnpipe::api

using nnpipe::api::itemOf, nnpipe::api::lengthOf;

const gchar *nnpipe_get_version(void)
{
    return NNPIPE_VERSION;
}

G_DEFINE_BOXED_TYPE(NnpipeResults, nnpipe_results, nnpipe_results_ref, nnpipe_results_unref)

NnpipeResults *nnpipe_results_ref(NnpipeResults *results)
{
    return nnpipe::api::ref(results);
}

void nnpipe_results_unref(NnpipeResults *results)
{
    nnpipe::api::unref(results);
}

NnpipeResults *nnpipe_results_from_buffer(GstBuffer *buffer)
{
    g_return_val_if_fail(GST_IS_BUFFER(buffer), nullptr);
    return nnpipe::api::read(buffer);
}

NnpipeResults *nnpipe_results_new(gint width, gint height)
{
    g_return_val_if_fail(width > 0 && height > 0, nullptr);
    nnpipe::FrameResults results({width, height});
    results.detections.emplace();
    results.external = true;
    results.identity.wallClock = std::chrono::system_clock::now();
    return nnpipe::api::Tree::plant(std::move(results));
}

gboolean nnpipe_results_attach(NnpipeResults *results, GstBuffer *buffer)
{
    g_return_val_if_fail(results && GST_IS_BUFFER(buffer), FALSE);
    if (!gst_buffer_is_writable(buffer))
        return FALSE;
    nnpipe::api::attach(results->tree->harvest(), buffer);
    return TRUE;
}

gboolean nnpipe_results_attach_in_probe(NnpipeResults *results, GstPadProbeInfo *info)
{
    g_return_val_if_fail(results && info, FALSE);
    if (!(info->type & GST_PAD_PROBE_TYPE_BUFFER) || !info->data)
        return FALSE;
    info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
    return nnpipe_results_attach(results, GST_PAD_PROBE_INFO_BUFFER(info));
}

gchar *nnpipe_results_attributes_to_json(NnpipeResults *results)
{
    g_return_val_if_fail(results, nullptr);
    return nnpipe::api::jsonOf(results->parent ? results->parent->detection.attributes
                                               : results->tree->frame().attributes);
}

gchar *nnpipe_results_to_json(NnpipeResults *results)
{
    g_return_val_if_fail(results, nullptr);
    return nnpipe::api::jsonOf(results->tree->harvest());
}

gchar *nnpipe_results_events_to_json(NnpipeResults *results)
{
    g_return_val_if_fail(results, nullptr);
    return nnpipe::api::jsonOf(results->tree->frame(), false);
}

gint nnpipe_results_get_width(NnpipeResults *results)
{
    g_return_val_if_fail(results, 0);
    return results->tree->frame().frame.width;
}

gint nnpipe_results_get_height(NnpipeResults *results)
{
    g_return_val_if_fail(results, 0);
    return results->tree->frame().frame.height;
}

NnpipeFrameStatus nnpipe_results_get_status(NnpipeResults *results)
{
    g_return_val_if_fail(results, NNPIPE_FRAME_SKIPPED);
    return static_cast<NnpipeFrameStatus>(results->tree->frame().status);
}

const gchar *nnpipe_results_get_stream(NnpipeResults *results)
{
    g_return_val_if_fail(results, nullptr);
    return results->tree->frame().identity.stream.c_str();
}

guint64 nnpipe_results_get_frame_number(NnpipeResults *results)
{
    g_return_val_if_fail(results, 0);
    return results->tree->frame().identity.number;
}

GstClockTime nnpipe_results_get_age(NnpipeResults *results)
{
    g_return_val_if_fail(results, 0);
    return results->predictions.age.count();
}

NnpipeDetection *nnpipe_results_get_detection(NnpipeResults *results, guint index)
{
    return itemOf(results, &NnpipeResults::detections, index);
}

guint nnpipe_results_get_n_detections(NnpipeResults *results)
{
    return lengthOf(results, &NnpipeResults::detections);
}

NnpipeCategory *nnpipe_results_get_classification(NnpipeResults *results, guint index)
{
    return itemOf(results, &NnpipeResults::classifications, index);
}

guint nnpipe_results_get_n_classifications(NnpipeResults *results)
{
    return lengthOf(results, &NnpipeResults::classifications);
}

NnpipeText *nnpipe_results_get_text(NnpipeResults *results, guint index)
{
    return itemOf(results, &NnpipeResults::texts, index);
}

guint nnpipe_results_get_n_texts(NnpipeResults *results)
{
    return lengthOf(results, &NnpipeResults::texts);
}

NnpipeCategory *nnpipe_results_get_segment(NnpipeResults *results, guint index)
{
    return itemOf(results, &NnpipeResults::segments, index);
}

guint nnpipe_results_get_n_segments(NnpipeResults *results)
{
    return lengthOf(results, &NnpipeResults::segments);
}

NnpipeArray *nnpipe_results_get_mask(NnpipeResults *results, guint index)
{
    return itemOf(results, &NnpipeResults::masks, index);
}

guint nnpipe_results_get_n_masks(NnpipeResults *results)
{
    return lengthOf(results, &NnpipeResults::masks);
}

NnpipeArray *nnpipe_results_get_depth_map(NnpipeResults *results, guint index)
{
    return itemOf(results, &NnpipeResults::depthMaps, index);
}

guint nnpipe_results_get_n_depth_maps(NnpipeResults *results)
{
    return lengthOf(results, &NnpipeResults::depthMaps);
}

NnpipeArray *nnpipe_results_get_embedding(NnpipeResults *results, guint index)
{
    return itemOf(results, &NnpipeResults::embeddings, index);
}

guint nnpipe_results_get_n_embeddings(NnpipeResults *results)
{
    return lengthOf(results, &NnpipeResults::embeddings);
}

NnpipeArray *nnpipe_results_get_tensor(NnpipeResults *results, guint index)
{
    return itemOf(results, &NnpipeResults::tensors, index);
}

guint nnpipe_results_get_n_tensors(NnpipeResults *results)
{
    return lengthOf(results, &NnpipeResults::tensors);
}

NnpipeDetection *nnpipe_results_add_detection(NnpipeResults *results, const gchar *label,
                                              gint class_id, gfloat score, gfloat x1, gfloat y1,
                                              gfloat x2, gfloat y2)
{
    g_return_val_if_fail(results, nullptr);
    const nnpipe::Box box = {x1, y1, x2, y2};
    if (box.empty() || !std::isfinite(box.area() + score))
        return nullptr;
    nnpipe::Detection detection = {nnpipe::api::categoryOf(label, class_id), score, box};
    detection.objectId = nnpipe::externalObjectId(0);
    return results->tree->add(*results, std::move(detection));
}

void nnpipe_results_remove_detection(NnpipeResults *results, guint index)
{
    g_return_if_fail(results && index < results->detections.size());
    results->detections.erase(results->detections.begin() + index);
}

void nnpipe_results_add_classification(NnpipeResults *results, const gchar *label, gint class_id,
                                       gfloat score)
{
    g_return_if_fail(results && std::isfinite(score));
    results->tree->add(*results,
                       nnpipe::Classification{nnpipe::api::categoryOf(label, class_id), score});
}
