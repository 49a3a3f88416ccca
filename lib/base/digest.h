#pragma once

#include <string>
#include <string_view>

#include <glib.h>

#include "base/handle.h"

namespace nnpipe {

/* As 64 hexadecimal digits in lower case. */
inline std::string sha256Of(std::string_view bytes)
{
    const Handle<char, g_free> digest(g_compute_checksum_for_data(
        G_CHECKSUM_SHA256, reinterpret_cast<const guchar *>(bytes.data()), bytes.size()));
    return digest.get();
}

} // namespace nnpipe
