#include "gst/elements.h"

#include "gst/common/element_core.h"

namespace nnpipe {

/* A registry scan runs this, so it only registers: no model, backend or font is touched. */
gboolean registerElements(GstPlugin *plugin)
{
    GST_DEBUG_CATEGORY_INIT(nnpipe_debug, "nnpipe", 0, "nnpreproc, nninfer and nnpostproc");
    return gst_element_register(plugin, "nnpreproc", GST_RANK_NONE,
                                gst_nnpipe_preproc_get_type()) &&
           gst_element_register(plugin, "nninfer", GST_RANK_NONE, gst_nnpipe_infer_get_type()) &&
           gst_element_register(plugin, "nnpostproc", GST_RANK_NONE,
                                gst_nnpipe_postproc_get_type());
}

} // namespace nnpipe
