#pragma once

#include <memory>

#include "decode/output_layout.h"

namespace nnpipe {

/* `arrangement` is that of the outputs for which the head was chosen. */
std::unique_ptr<Decoder> createDetector(const Family &family, DecodeContext context, Head head,
                                        OutputLayout outputLayout);

} // namespace nnpipe
