#pragma once

#include <string>

#include <gst/gst.h>

namespace nnpipe {

/*
 * Whether another nnpostproc of this one's pipeline is set to write a live source's results to the
 * file. That element need not have started, and a source that cannot tell yet counts as live.
 */
bool sharesFileWithLiveStream(GstElement *postproc, const std::string &file);

} // namespace nnpipe
