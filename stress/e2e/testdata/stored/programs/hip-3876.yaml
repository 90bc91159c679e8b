# https://github.com/ROCm/HIP/issues/3876
# This is a pattern taken from that report, not a confirmed reproduction.
#
# A thread in thread-local mode ignores the captures of other threads, even global ones.
version: 1
description: An event query is wrongly refused during another thread's capture
program: |
  thread capturer
    stream-create captured nonblocking
    malloc dev 4KiB
    barrier recorded
    capture-begin captured global
    fill dev captured
    barrier capturing
    barrier queried
    capture-end g captured
    graph-instantiate x g
    graph-launch x captured
    check dev captured
    stream-sync captured
  thread watcher
    stream-create other nonblocking
    event-create e
    record e other
    capture-mode thread-local
    barrier recorded
    barrier capturing
    event-query e
    barrier queried
