/*
 * Prints what a model finds in each frame of a file: read-results MODEL FILE
 *
 *   cc read-results.c $(pkg-config --cflags --libs nnpipe-1.0) -o read-results
 */

#include <nnpipe/nnpipe.h>

static void on_frame(GstElement *sink, GstBuffer *frame, GstPad *pad, gpointer data)
{
    (void)sink, (void)pad, (void)data;
    g_autoptr(NnpipeResults) results = nnpipe_results_from_buffer(frame);
    for (guint i = 0; results && i < nnpipe_results_get_n_detections(results); i++) {
        NnpipeDetection *found = nnpipe_results_get_detection(results, i);
        gfloat x1, y1, x2, y2;
        nnpipe_detection_get_box(found, &x1, &y1, &x2, &y2);
        g_print("frame %" G_GUINT64_FORMAT ": '%s' %.2f at %.0f %.0f %.0f %.0f\n",
                nnpipe_results_get_frame_number(results), nnpipe_detection_get_label(found),
                nnpipe_detection_get_score(found), x1, y1, x2, y2);
    }
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    if (argc != 3) {
        g_printerr("usage: read-results MODEL FILE\n");
        return 2;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(GstElement) pipeline = gst_parse_launch(
        "filesrc name=source ! decodebin ! nnpreproc ! nninfer name=infer ! nnpostproc draw=false "
        "! fakesink name=sink signal-handoffs=true",
        &error);
    if (error) {
        g_printerr("%s\n", error->message);
        return 1;
    }
    gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "infer::model", argv[1], "source::location",
                        argv[2], NULL);
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_signal_connect(sink, "handoff", G_CALLBACK(on_frame), NULL);

    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) end = gst_bus_timed_pop_filtered(
        GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR) {
        gst_message_parse_error(end, &error, NULL);
        g_printerr("%s\n", error->message);
    }
    gst_element_set_state(pipeline, GST_STATE_NULL);
    return error != NULL;
}
