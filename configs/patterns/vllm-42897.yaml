# https://github.com/vllm-project/vllm/issues/42897
# This is a pattern taken from that report, not a confirmed reproduction.
#
# The report was never reduced. This is the outline of such a loop; `hipstress import` makes a program from a log
# of the real one.
version: 1
description: A serving loop hangs while it replays graphs and downloads on another stream
program: |
  setup
    stream-create s nonblocking
    stream-create down nonblocking
    event-create computed no-timing
    event-create copied no-timing blocking-sync
    malloc-pinned request 16KiB
    malloc-pinned reply 16KiB
    malloc in 16KiB
    malloc out 16KiB
    for batch in 1 2 4
      capture-begin s global
      kernel s 20us grid=$batch
      transform out in s
      capture-end g$batch s
      graph-instantiate x$batch g$batch
    end
  thread engine
    repeat 30
      for batch in 1 4 2
        host-fill request
        copy-async in request s
        graph-launch x$batch s
        record computed s
        wait down computed
        copy-async reply out down
        record copied down
        signal queued
        await answered
      end
    end
  thread output
    repeat 90
      await queued
      event-sync copied
      host-check reply
      signal answered
    end
