#pragma once

#include <optional>

#include "config/value.h"

namespace nnpipe::app {

/* A numbered file's name. Only the last %d or %04d is the number; any other % is itself. */
struct NumberedName {
    std::string before;
    /* The least number of digits. Absent if the name has no number. */
    std::optional<int> digits;
    std::string after;

    static NumberedName of(const std::string &name);

    std::string at(int number) const;
    /* For the elements that give it to printf. */
    std::string asFormat() const;
};

/*
 * From the working directory, as TI's apps do, unless only the config's folder has it. `probe` is
 * what has to exist, if that is not the path itself.
 */
Path findPath(const Value &value, const std::optional<std::string> &probe = {});

/* The same for a file that will be written, of which only the folder exists. */
Path findPlaceFor(const Value &value);

/* The same, but also for hard links to a file that exists. It is not a path. */
std::string fileKeyOf(const Path &path);

/* In lower case, with its dot. */
std::string extensionOf(const std::string &name);

/* These go by the extension. They are the kinds of picture and of video that can be written. */
bool namesJpegOrPng(const std::string &name);
bool namesRecording(const std::string &name);

bool namesV4l2Camera(std::string_view source);
bool namesLibcamera(std::string_view source);

/* Whether an HTTP address has an extension that files have and live streams do not. */
bool namesVideoFile(const std::string &address);

} // namespace nnpipe::app
