# https://github.com/ggml-org/llama.cpp/issues/13990
# This is a pattern taken from that report, not a confirmed reproduction.
#
# Here an error is the right answer. Afterwards, the device has to work as before. The spoilt stream is not
# used again, since HIP 6.3 to 7.2 leave it unusable.
version: 1
description: A device sync during another thread's capture must fail, and spoil the capture
program: |
  thread capturer
    stream-create s nonblocking
    malloc dev 4KiB
    capture-begin s relaxed
    spin s 1us
    barrier capturing
    barrier synced
    capture-end g s expect=error
    stream-create fresh nonblocking
    fill dev fresh
    check dev fresh
    stream-sync fresh
  thread syncer
    barrier capturing
    device-sync expect=error
    barrier synced
