/*
 * Runs a model on regions that the application chooses, here the halves of a picture, and draws
 * them with its answers: own-regions MODEL PICTURE OUTPUT.png
 *
 *   c++ own-regions.cpp $(pkg-config --cflags --libs nnpipe-1.0) -o own-regions
 */

#include <iostream>

#include <nnpipe/nnpipe.h>

namespace {

GstPadProbeReturn addRegions(GstPad *pad, GstPadProbeInfo *probe, gpointer)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    int width = 0;
    int height = 0;
    gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &width, "height",
                      G_TYPE_INT, &height, nullptr);

    g_autoptr(NnpipeResults) results = nnpipe_results_new(width, height);
    nnpipe_results_add_detection(results, "left", 0, 1, 0, 0, width / 2.0F, height);
    nnpipe_results_add_detection(results, "right", 1, 1, width / 2.0F, 0, width, height);

    GstBuffer *frame = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(probe));
    nnpipe_results_attach(results, frame);
    GST_PAD_PROBE_INFO_DATA(probe) = frame;
    return GST_PAD_PROBE_OK;
}

GstPadProbeReturn printAnswers(GstPad *, GstPadProbeInfo *probe, gpointer)
{
    g_autoptr(NnpipeResults) results = nnpipe_results_from_buffer(GST_PAD_PROBE_INFO_BUFFER(probe));
    for (guint i = 0; i < nnpipe_results_get_n_detections(results); i++) {
        NnpipeDetection *region = nnpipe_results_get_detection(results, i);
        NnpipeResults *inside = nnpipe_detection_get_results(region);
        std::cout << nnpipe_detection_get_label(region) << ": "
                  << nnpipe_results_get_n_detections(inside) << " found";
        if (NnpipeCategory *best = nnpipe_results_get_classification(inside, 0))
            std::cout << ", class " << nnpipe_category_get_class_id(best);
        std::cout << '\n';
    }
    return GST_PAD_PROBE_OK;
}

void watch(GstElement *pipeline, const char *name, const char *padName, GstPadProbeCallback call)
{
    g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), name);
    g_autoptr(GstPad) pad = gst_element_get_static_pad(element, padName);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, call, nullptr, nullptr);
}

} // namespace

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    if (argc != 4) {
        std::cerr << "usage: own-regions MODEL PICTURE OUTPUT.png\n";
        return 2;
    }

    g_autoptr(GError) error = nullptr;
    g_autoptr(GstElement) pipeline = gst_parse_launch(
        "filesrc name=source ! decodebin ! nnpreproc name=pre regions=all ! nninfer name=infer "
        "! nnpostproc name=post ! pngenc ! filesink name=sink",
        &error);
    if (error) {
        std::cerr << error->message << '\n';
        return 1;
    }
    gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "infer::model", argv[1], "source::location",
                        argv[2], "sink::location", argv[3], nullptr);
    watch(pipeline, "pre", "sink", addRegions);
    watch(pipeline, "post", "src", printAnswers);

    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE,
                                   GstMessageType(GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
    if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR) {
        gst_message_parse_error(end, &error, nullptr);
        std::cerr << error->message << '\n';
    }
    gst_element_set_state(pipeline, GST_STATE_NULL);
    return error != nullptr;
}
