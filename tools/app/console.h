#pragma once

#include <mutex>
#include <set>
#include <string>

#include "app/problems.h"

namespace nnpipe::app {

/* The values are those of app_edgeai's --log-level. */
enum class Level { Debug, Info, Warning, Error };

/* All that the app prints. It hides passwords, and is thread-safe. */
class Console
{
public:
    /* Reports go to standard output, unless that carries results or JSON. */
    Console(Level least, bool outputIsTaken);

    void say(Level level, const std::string &text);
    /* For what every flow with the same model would repeat. */
    void sayOnce(Level level, const std::string &text);
    void sayAll(const Problems &problems);

    bool isTerminal() const;
    /* 0 if unknown. */
    size_t columns() const;
    void report(const std::string &lines);
    /* On a terminal, these stay at the bottom until they are replaced. */
    void showTable(const std::string &lines);

private:
    void eraseTable() const;
    void drawTable();

    const Level least_;
    FILE *const reports_;
    /* Guards the members below it, and the two streams. */
    std::mutex mutex_;
    std::set<std::string> said_;
    std::string table_;
    size_t tableRows_ = 0;
};

/* With no password, and nothing that a terminal would obey. */
std::string printable(std::string_view text);

} // namespace nnpipe::app
