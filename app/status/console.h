#pragma once

#include <mutex>
#include <set>
#include <string>

#include "app/config/diagnostics.h"
#include "app/status/output_queue.h"

namespace nnpipe::app {

/* The values are those of app_edgeai's --log-level. */
enum class Level { Debug, Info, Warning, Error };

/* All that the app prints. It hides passwords, never waits for a reader, and is thread-safe. */
class Console
{
public:
    /* Reports go to standard output, unless that carries results or JSON. */
    Console(Level least, bool outputIsTaken);

    void say(Level level, const std::string &text);
    /* For what every flow with the same model would repeat. */
    void sayOnce(Level level, const std::string &text);
    void sayAll(const Diagnostics &diagnostics);

    bool isTerminal() const;
    /* 0 if unknown. */
    size_t columns() const;
    void report(const std::string &lines);
    /* On a terminal, these stay at the bottom until they are replaced. */
    void showTable(const std::string &lines);
    /* As it is, to standard output. */
    void print(const std::string &text);

    /* Waits for the readers to take all. The destructor does so too, but with no limit. */
    void flush(Clock::time_point deadline, const std::stop_token &stop = {}) const;
    bool hasPrintedAll() const { return output_.isEmpty(); }

private:
    void eraseTable();
    void drawTable();

    const Level least_;
    OutputQueue errors_;
    OutputQueue ownOutput_;
    /* Streams that lead to one place share a queue, which keeps their order. */
    OutputQueue &output_;
    OutputQueue &reports_;
    const int reportsDescriptor_;
    /* Guards the members below it, and the order of what is printed. */
    std::mutex mutex_;
    std::set<std::string> said_;
    std::string table_;
    size_t tableRows_ = 0;
};

/* With no password, and nothing that a terminal would obey. */
std::string printable(std::string_view text);

} // namespace nnpipe::app
