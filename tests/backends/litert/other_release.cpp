/* A LiteRT from the future, which must be refused before any other function is looked for. */

extern "C" [[gnu::visibility("default")]] int LiteRtGetRuntimeAbiVersion(const char **version)
{
    *version = "1.70.0";
    return 0;
}
