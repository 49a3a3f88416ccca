#include "gst/elements.h"

namespace nnpipe {

/* A registry scan runs this, so it only registers: no model, backend or font is touched. */
gboolean registerElements(GstPlugin *plugin)
{
    return gst_element_register(plugin, "nnpreproc", GST_RANK_NONE, gst_nn_preproc_get_type()) &&
           gst_element_register(plugin, "nninfer", GST_RANK_NONE, gst_nn_infer_get_type()) &&
           gst_element_register(plugin, "nnpostproc", GST_RANK_NONE, gst_nn_postproc_get_type());
}

} // namespace nnpipe
