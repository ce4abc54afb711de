"""Usage: quota_fs.py BACKING PLACE

Shows a small file system at PLACE as a quota would: it seems to have terabytes free, and fails with EDQUOT.
Real quotas need kernel options and privileges that test machines seldom have.
"""

import errno
import os
import sys

import fusepy


class Quota(fusepy.Operations):
    def __init__(self, backing):
        self.backing = backing

    def __call__(self, operation, path, *arguments):
        try:
            return super().__call__(operation, self.backing + (path or ""), *arguments)
        except OSError as error:
            raise fusepy.FuseOSError(errno.EDQUOT if error.errno == errno.ENOSPC else error.errno) from None

    chmod, mkdir, readlink, rmdir, unlink = os.chmod, os.mkdir, os.readlink, os.rmdir, os.unlink
    open, utimens = os.open, os.utime

    def init(self, path):
        print("mounted", flush=True)

    def statfs(self, path):
        return {"f_bsize": 4096, "f_frsize": 4096, "f_blocks": 2**31, "f_bfree": 2**30, "f_bavail": 2**30}

    def getattr(self, path, handle=None):
        status = os.lstat(path)
        fields = ("st_mode", "st_nlink", "st_size", "st_uid", "st_gid", "st_mtime")
        return {field: getattr(status, field) for field in fields}

    def readdir(self, path, handle):
        return [".", "..", *os.listdir(path)]

    def create(self, path, mode):
        return os.open(path, os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def truncate(self, path, size, handle=None):
        os.truncate(path, size)

    def rename(self, path, target):
        os.rename(path, self.backing + target)

    def release(self, path, handle):
        os.close(handle)


if __name__ == "__main__":
    fusepy.FUSE(Quota(sys.argv[1]), sys.argv[2], foreground=True, nothreads=True)
