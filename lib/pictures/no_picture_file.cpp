/* For a build without the libraries for JPEG and PNG. */

#include "base/error.h"
#include "pictures/picture_file.h"

namespace nnpipe {

Picture readPicture(const Path &path)
{
    throw Error(ErrorKind::NotFound,
                "{}: this build cannot read pictures. Build with -Dpictures=enabled.",
                path.string());
}

} // namespace nnpipe
