#include "base/cpu_count.h"

#include <glib.h>
#include <sched.h>

namespace nnpipe {

uint32_t usableCores()
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof(cores), &cores) != 0)
        return g_get_num_processors();
    return CPU_COUNT(&cores);
}

} // namespace nnpipe
