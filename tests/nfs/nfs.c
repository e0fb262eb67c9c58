// Preloaded into srex, this makes local files behave as those of NFS or Lustre do.
//
// - An exclusive lock needs a descriptor that can write.
// - With $FAILING_FILE set, writes to the files whose path contains it seem to succeed, and are lost. The error comes
//   when that same descriptor is synced or closed.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DESCRIPTORS = 4096 };
static _Atomic char has_lost_writes[DESCRIPTORS];

static int is_failing(int fd) {
  const char* part = getenv("FAILING_FILE");
  char link[64], path[4096] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  return part && fd >= 0 && fd < DESCRIPTORS && readlink(link, path, sizeof path - 1) > 0 && strstr(path, part);
}

ssize_t write(int fd, const void* bytes, size_t size) {
  if (!is_failing(fd)) return syscall(SYS_write, fd, bytes, size);
  has_lost_writes[fd] = 1;
  return size;
}

static int settle(long call, int fd) {
  const int has_lost = fd >= 0 && fd < DESCRIPTORS && has_lost_writes[fd];
  if (has_lost) has_lost_writes[fd] = 0;
  const int result = syscall(call, fd);
  if (has_lost) errno = EDQUOT;
  return has_lost ? -1 : result;
}

int fsync(int fd) { return settle(SYS_fsync, fd); }
int fdatasync(int fd) { return settle(SYS_fdatasync, fd); }
int close(int fd) { return settle(SYS_close, fd); }

int flock(int fd, int operation) {
  if ((operation & LOCK_EX) && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
    errno = EBADF;
    return -1;
  }
  return syscall(SYS_flock, fd, operation);
}
