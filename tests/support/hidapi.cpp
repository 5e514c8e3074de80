// Stands in for libhidapi-hidraw, under the real easyhid and pyspacemouse.
// If $SPACEMOUSE_NODE exists, it is a SpaceNavigator: a FIFO of 7-byte reports, whose closing is an unplug.
#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <unistd.h>

struct Info {
    char *path;
    unsigned short vendor, product;
    wchar_t *serial;
    unsigned short release;
    wchar_t *maker, *name;
    unsigned short usage_page, usage;
    int interface;
    Info *next;
};

static Info info;
static int node;

extern "C" {
Info *hid_enumerate(unsigned short, unsigned short) {
    info = {getenv("SPACEMOUSE_NODE"), 0x046d, 0xc626};
    return access(info.path, F_OK) ? nullptr : &info;
}
void hid_free_enumeration(Info *) {}
int *hid_open_path(const char *path) { return (node = open(path, O_RDONLY | O_NONBLOCK)) < 0 ? nullptr : &node; }
int hid_set_nonblocking(int *, int) { return 0; }
int hid_read(int *, unsigned char *data, size_t) {
    int size = read(node, data, 7);
    return size > 0 ? size : size < 0 && errno == EAGAIN ? 0 : -1;
}
void hid_close(int *) { close(node); }
}
