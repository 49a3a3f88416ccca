#pragma once

#include <gst/gst.h>

#include "base/installation.h"

/* GStreamer names an element after its type, so GstNnInfer gives nninfer0. */
GType gst_nn_preproc_get_type();
GType gst_nn_infer_get_type();
GType gst_nn_postproc_get_type();

namespace nnpipe {

/* For the plugin, or with null for a program that has the elements linked in. */
gboolean registerElements(GstPlugin *plugin);

/* Whatever links the elements in defines this, since only that knows where it is installed. */
Installation installation();

/* The name of the details of a warning that the user's script or decoder has failed on a frame. */
constexpr const char *kUserCodeFailed = "nnpipe-user-code-failed";

struct FrameResults;

/* Has an nnpostproc publish results that hold only answers. Any thread may call it. */
void publishAnswers(GstElement *postproc, const FrameResults &answers);

} // namespace nnpipe
