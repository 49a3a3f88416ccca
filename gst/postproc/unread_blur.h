#pragma once

#include <gst/gst.h>

namespace nnpipe {

/*
 * For an nnpostproc that has no `blur`. Throws if the `config` of an nnpreproc or nninfer of its
 * stage has one, since each element reads only its own section.
 */
void refuseUnreadBlur(GstElement *postproc);

} // namespace nnpipe
