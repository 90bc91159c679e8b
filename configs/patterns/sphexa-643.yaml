# https://github.com/sphexa-org/sphexa/issues/643
# This is a pattern taken from that report, not a confirmed reproduction.
version: 1
description: Freeing a null pointer on a stream fails
program: |
  thread main
    stream-create s
    free-async null s
    free null
    stream-sync s
