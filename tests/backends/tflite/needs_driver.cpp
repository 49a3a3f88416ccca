/* The linker records a dependency only where something uses it. */

extern "C" int stand_in_driver_version();

extern "C" [[gnu::visibility("default")]] int stand_in_delegate_version()
{
    return stand_in_driver_version();
}
