/* A library that a delegate needs, and that the tests leave behind. */

extern "C" [[gnu::visibility("default")]] int stand_in_driver_version()
{
    return 1;
}
