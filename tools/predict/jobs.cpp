#include "tools/predict/jobs.h"

#include <algorithm>
#include <set>

#include <glib.h>

#include "app/config/paths.h"
#include "app/config/picture_set.h"
#include "app/validation/host_capabilities.h"
#include "app/validation/on_demand.h"
#include "base/handle.h"
#include "base/text.h"
#include "base/url.h"
#include "config/value.h"

namespace nnpipe::predict {

namespace {

using Kind = Job::Kind;
using app::extensionOf;

/* Only for the files of a folder or pattern. A file that is named may have any extension. */
bool namesVideo(const Path &file)
{
    static const std::vector<std::string> kOthers =
        words(".264 .265 .3gp .asf .avi .flv .h264 .h265 .hevc .m2ts .m4v .mpeg .mpg .mts .mxf "
              ".ogv .ts .wmv .y4m");
    return app::namesRecording(file) || std::ranges::count(kOthers, extensionOf(file)) > 0;
}

bool isPresent(const Path &path)
{
    std::error_code failed;
    return std::filesystem::exists(std::filesystem::symlink_status(path, failed));
}

/* What else people write for a camera or a file. */
std::string usualFormOf(const std::string &source)
{
    if (schemeOf(source) == "file") {
        if (const Handle<char, g_free> path{g_filename_from_uri(source.c_str(), nullptr, nullptr)})
            return path.get();
    }
    if (parseInteger(source, 0, 255) && !isPresent(source))
        return "/dev/video" + source;
    return resolvePath(source, {});
}

class SourceSorter
{
public:
    void add(const std::string &source, const MessageCallback &warn, const std::stop_token &stop)
    {
        if (isUrl(source)) {
            const bool picture =
                app::namesPicture(pathOfUrl(withoutSecrets(source)).value_or("")) &&
                !app::servesPictureStream(source, stop);
            addJob(picture                       ? Kind::PictureUrl
                   : app::namesVideoFile(source) ? Kind::Video
                                                 : Kind::Live,
                   withoutSecrets(source), source);
        } else if (app::namesV4l2Camera(source) || app::namesLibcamera(source)) {
            addJob(Kind::Live, source, source);
        } else if (isDirectory(source) || app::isPattern(source)) {
            addEntries(source, warn);
        } else if (!isPresent(source)) {
            throw Error(ErrorKind::NotFound,
                        "{}: there is no such file or folder. Name a video, a picture, a folder, a "
                        "camera or a URL.",
                        source);
        } else if (extensionOf(source) == ".gif") {
            throw Error(
                ErrorKind::Settings,
                "{}: GStreamer loses the timing of a GIF file, and hangs at its end. Convert "
                "it first, as with 'ffmpeg -i in.gif out.mp4'.",
                source);
        } else if (app::namesPicture(source)) {
            pictures_.push_back(source);
        } else {
            addVideo(source);
        }
    }

    std::vector<Job> take()
    {
        if (!pictures_.empty())
            jobs_.insert(jobs_.begin(),
                         {Kind::Pictures, pictures_.size() == 1 ? pictures_[0] : "pictures",
                          pictures_, app::findPictures(pictures_)});
        return std::move(jobs_);
    }

private:
    void addEntries(const std::string &source, const MessageCallback &warn)
    {
        bool hasPictures = false;
        bool hasVideos = false;
        std::vector<Path> others;
        for (const Path &entry : app::entriesOf(source)) {
            if (!isDirectory(entry) && app::namesPicture(entry)) {
                hasPictures = true;
            } else if (!isDirectory(entry) && namesVideo(entry)) {
                addVideo(entry);
                hasVideos = true;
            } else if (!isDirectory(entry) || source.find("**/") == std::string::npos) {
                others.push_back(entry);
            }
        }
        const std::string hint = std::ranges::any_of(others, isDirectory) && isDirectory(source)
                                     ? fmt::format(" To go into its folders, write '{}'.",
                                                   (Path(source) / "**/*").string())
                                     : "";
        if (!hasPictures && !hasVideos)
            throw Error(ErrorKind::NotFound, "{} has no pictures or videos. Check the path.{}",
                        source, hint);
        if (!others.empty())
            warn(fmt::format(
                "{}{} left out, as no picture or video that can be read.{}", others[0].string(),
                others.size() > 1 ? fmt::format(" and {} more are", others.size() - 1) : " is",
                hint));
        if (hasPictures)
            pictures_.push_back(source);
    }

    void addVideo(const std::string &file)
    {
        if (videos_.insert(identityOf(file)).second)
            addJob(Kind::Video, file, file).files = {file};
    }

    /* Two URLs may differ only in what a name leaves out. */
    Job &addJob(Kind kind, const std::string &name, const std::string &source)
    {
        std::string unique = name;
        for (int number = 2; !names_.insert(unique).second; number++)
            unique = fmt::format("{}-{}", name, number);
        return jobs_.emplace_back(Job{kind, unique, {source}});
    }

    std::vector<Job> jobs_;
    std::vector<std::string> pictures_;
    std::set<Path> videos_;
    std::set<std::string> names_ = {"pictures"};
};

bool isOnePicture(const Job &job)
{
    return job.kind == Kind::PictureUrl ||
           (job.kind == Kind::Pictures && job.files.size() == 1 && job.files[0] == job.sources[0]);
}

/* For a job that gives one file: its input's name, with an extension that can be written. */
Path fileNameOf(const Job &job)
{
    const std::string &source = job.sources[0];
    Path name =
        Path(isUrl(source) ? pathOfUrl(withoutSecrets(source)).value_or("") : source).filename();
    if (job.kind == Kind::Live && (!isUrl(source) || name.empty()))
        name = "camera";
    if (isOnePicture(job))
        return app::namesJpegOrPng(name)
                   ? name
                   : name.replace_extension(app::writtenNameOf(name).extension());
    return app::namesRecording(name) ? name : name.replace_extension(".mp4");
}

template <typename IsTaken>
std::string firstFreeName(const std::string &stem, const std::string &extension, IsTaken &&isTaken)
{
    std::string name = stem + extension;
    for (int number = 2; isTaken(name); number++)
        name = fmt::format("{}-{}{}", stem, number, extension);
    return name;
}

std::string newOutputFor(const std::vector<Job> &jobs, const std::vector<std::string> &sources)
{
    if (sources.size() == 1 && isDirectory(sources[0]))
        return firstFreeName(identityOf(sources[0]).filename().string() + "-annotated", "",
                             isPresent) +
               "/";
    if (jobs.size() > 1 || (jobs[0].kind == Kind::Pictures && !isOnePicture(jobs[0])))
        return firstFreeName("annotated", "", isPresent) + "/";
    const Path name = fileNameOf(jobs[0]);
    return firstFreeName(name.stem().string() + "-annotated", name.extension(), isPresent);
}

void writeIntoFolder(std::vector<Job> &jobs, const Path &folder)
{
    std::set<std::string> taken;
    for (Job &job : jobs) {
        if (job.kind == Kind::Pictures) {
            job.output = folder / "";
            for (const Path &name : app::relativeNamesOf(job.files))
                taken.insert(folder / app::writtenNameOf(name));
            continue;
        }
        const Path name = fileNameOf(job);
        job.output =
            firstFreeName(folder / name.stem(), name.extension(),
                          [&](const std::string &one) { return !taken.insert(one).second; });
    }
}

void assignOutputs(std::vector<Job> &jobs, const std::string &output)
{
    if (output == "window" && app::probeHost().windowSink.empty())
        throw Error(ErrorKind::Output,
                    "-o window: there is no desktop, since neither DISPLAY nor WAYLAND_DISPLAY is "
                    "set. Write a file instead, as in '-o out.mp4'.");
    if (output == "none" || output == "window") {
        for (Job &job : jobs)
            job.output = output == "none" ? "" : output;
        return;
    }
    if (output.ends_with('/') || isDirectory(output) || extensionOf(output).empty())
        return writeIntoFolder(jobs, output);

    const bool isPicture = app::namesJpegOrPng(output);
    if (!isPicture && !app::namesRecording(output))
        throw Error(
            ErrorKind::Settings,
            "-o {}: that kind of file cannot be written. End it in .mp4, .mkv, .mov, .webm, "
            ".jpg or .png, or in / for a folder.",
            output);
    if (jobs.size() > 1)
        throw Error(
            ErrorKind::Settings,
            "-o {}: that is one file, but the sources give {}. Name a folder, as in '-o out/'.",
            output, jobs.size());
    if (isPicture && !app::NumberedName::of(output).digits && jobs[0].files.size() > 1)
        throw Error(ErrorKind::Settings,
                    "-o {}: that is one picture, but there are {}. Name a folder, as in '-o out/'.",
                    output, jobs[0].files.size());
    if (isPicture && !app::NumberedName::of(output).digits && jobs[0].kind == Kind::Video)
        throw Error(ErrorKind::Settings,
                    "-o {}: that is one picture, but {} is a video. Name a video, or numbered "
                    "pictures as in '-o frames/%06d.jpg'.",
                    output, jobs[0].name);
    jobs[0].output = output;
}

/* The app checks this too, but it sees only one job at a time. */
void refuseToReplaceInputs(const std::vector<Job> &jobs, const std::string &results)
{
    std::set<std::string> read;
    std::vector<Path> written = {results};
    for (const Job &job : jobs) {
        for (const Path &file : job.files)
            read.insert(app::fileKeyOf(file));
        written.emplace_back(job.output);
        for (const Path &name :
             app::relativeNamesOf(job.output.ends_with('/') ? job.files : std::vector<Path>()))
            written.push_back(job.output / app::writtenNameOf(name));
    }
    for (const Path &file : written) {
        if (!file.empty() && read.contains(app::fileKeyOf(file)))
            throw Error(ErrorKind::Output,
                        "{} is one of the sources, and would be replaced. Write to another place.",
                        file.string());
    }
}

} // namespace

std::vector<Job> planJobs(const PredictOptions &options, const MessageCallback &warn,
                          const std::stop_token &stop)
{
    std::vector<std::string> sources;
    SourceSorter sorter;
    for (const std::string &source : options.sources)
        sorter.add(sources.emplace_back(usualFormOf(source)), warn, stop);
    std::vector<Job> jobs = sorter.take();
    assignOutputs(jobs, options.output.empty() ? newOutputFor(jobs, sources)
                                               : resolvePath(options.output, {}).string());
    refuseToReplaceInputs(jobs, options.results);
    return jobs;
}

} // namespace nnpipe::predict
