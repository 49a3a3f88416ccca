#include "tools/self_test/report.h"

#include <fstream>

#include <sys/utsname.h>

#include <gst/gst.h>

#include "app/status/console.h"
#include "base/resources.h"
#include "base/text.h"
#include "gst/common/handles.h"
#include "tools/subcommands.h"

namespace nnpipe::self_test {

namespace {

/* A check that starts just before this may still take its own limit. */
constexpr std::chrono::seconds kLatestStart(50);

/* With no password, no server's address, and no folder that has the user's name in it. */
std::string withoutPrivateParts(const std::string &given)
{
    std::string text = app::printable(given);
    const std::string home = g_get_home_dir();
    for (size_t at = 0; home.size() > 1 && (at = text.find(home + "/")) != std::string::npos;)
        text.replace(at, home.size(), "~");
    const Handle<GRegex, g_regex_unref> secret(
        g_regex_new(R"((?<=://)[^\s'",]*[^\s'",.:]|(?<=/home/)[^/\s]+|(?<=/media/)[^/\s]+)",
                    GRegexCompileFlags(), GRegexMatchFlags(), nullptr));
    return StringPtr(g_regex_replace_literal(secret.get(), text.c_str(), -1, 0, "...",
                                             GRegexMatchFlags(), nullptr))
        .get();
}

/* What follows `key` and `separator` on the first line that starts with the key. */
std::string fieldIn(const char *file, std::string_view key, char separator)
{
    std::ifstream stream(file);
    for (std::string line; std::getline(stream, line);) {
        if (line.starts_with(key) && line.find(separator) != std::string::npos)
            return std::string(trim(line.substr(line.find(separator) + 1)));
    }
    return "";
}

} // namespace

void Report::hideServerOf(const std::string &url)
{
    char *host = nullptr;
    g_uri_split_network(url.c_str(), G_URI_FLAGS_NONE, nullptr, &host, nullptr, nullptr);
    if (const StringPtr owned{host})
        server_ = owned.get();
}

std::string Report::fitToPublish(const std::string &given) const
{
    std::string text = withoutPrivateParts(given);
    for (size_t at = 0; !server_.empty() && (at = text.find(server_, at)) != std::string::npos;
         at += 3)
        text.replace(at, server_.size(), "...");
    return text;
}

Report::Report(bool asJson) : asJson_(asJson) {}

void Report::note(const char *name, const std::string &text)
{
    if (text.empty())
        return;
    report_["machine"][name] = fitToPublish(text);
    if (!asJson_)
        fmt::print("{:<10} {}\n", name, fitToPublish(text));
}

void Report::beginSection(const char *title)
{
    section_ = title;
    if (!asJson_)
        fmt::print("\n{}\n", title);
}

void Report::check(const std::string &name, const std::function<Outcome()> &run)
{
    using enum Outcome::Result;
    std::fflush(stdout);
    const Clock::time_point began = Clock::now();
    Outcome outcome = {Skipped, "The minute is over."};
    try {
        if (began - began_ < kLatestStart)
            outcome = run();
    } catch (const Error &error) {
        outcome = {Failed, error.what()};
    }
    const char *result =
        std::array{"passed", "failed", "skipped"}[static_cast<int>(outcome.result)];
    report_["checks"].push_back(
        {{"section", section_},
         {"name", fitToPublish(name)},
         {"result", result},
         {"detail", fitToPublish(outcome.detail)},
         {"seconds", std::chrono::duration<double>(Clock::now() - began).count()}});
    if (!asJson_)
        fmt::print("  {:<8} {:<22} {}\n", result, fitToPublish(name), fitToPublish(outcome.detail));
}

bool Report::finish()
{
    const auto count = [&](const char *result) {
        return std::ranges::count_if(report_["checks"],
                                     [&](const Json &check) { return check["result"] == result; });
    };
    report_["passed"] = count("failed") == 0;
    if (asJson_)
        printJson(report_);
    else
        fmt::print("\n{} passed, {} failed, {} skipped, in {:.0f} s\n", count("passed"),
                   count("failed"), count("skipped"),
                   std::chrono::duration<double>(Clock::now() - began_).count());
    return count("failed") == 0;
}

void describeMachine(Report &report)
{
    utsname system = {};
    uname(&system);
    std::string board;
    std::getline(std::ifstream("/proc/device-tree/model"), board, '\0');
    const StringPtr release(g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME));
    report.note("nnpipe", NNPIPE_VERSION);
    report.note("gstreamer", StringPtr(gst_version_string()).get());
    report.note("system",
                fmt::format("{}, Linux {}", release ? release.get() : "unknown", system.release));
    report.note("board", board);
    report.note("processor", fmt::format("{}, {} cores. {}", system.machine, usableCores(),
                                         fieldIn("/proc/cpuinfo", "model name", ':')));
    report.note("memory", fieldIn("/proc/meminfo", "MemTotal", ':'));
}

} // namespace nnpipe::self_test

bool nnpipe::runSelfTest(const DoctorOptions &options)
{
    using namespace self_test;
    gst_init(nullptr, nullptr);
    Report report(options.json);
    describeMachine(report);
    checkKernels(report);
    /* The quick ones come first, in case a slow board runs out of time. */
    checkCodecs(report);
    checkCameras(report);
    checkDisplay(report);
    if (!options.model.empty())
        checkModel(report, options);
    checkRuntimes(report);
    return report.finish();
}
