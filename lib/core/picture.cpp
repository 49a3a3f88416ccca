#include "core/picture.h"

namespace nnpipe {

Image Picture::image() const
{
    Image image{size};
    for (size_t color = 0; color < 3; color++)
        image.components[color] = {const_cast<uint8_t *>(rgb.data()) + color,
                                   ptrdiff_t{3} * size.width, 3};
    return image;
}

} // namespace nnpipe
