"""Mounts a FUSE file system that takes each request and answers none. Run it in a mount namespace of its own.

Once its request has been taken, a thread cannot even be killed. It is let go when this process ends.
"""

import ctypes
import os
import select
import struct
import sys


def main(folder):
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
    if ctypes.CDLL(None).mount(b"hung", os.fsencode(folder), b"fuse", ctypes.c_ulong(0), options):
        sys.exit("cannot mount")
    (request_id,) = struct.unpack_from("=8xQ", os.read(device, 1 << 20))  # FUSE_INIT
    reply = struct.pack("=IIIIHHI", 7, 12, 0, 0, 0, 0, 4096)  # version 7.12, and the largest write
    os.write(device, struct.pack("=IiQ", 16 + len(reply), 0, request_id) + reply)
    print("mounted", flush=True)
    while sys.stdin not in select.select([device, sys.stdin], [], [])[0]:
        os.read(device, 1 << 20)
        print("asked", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
