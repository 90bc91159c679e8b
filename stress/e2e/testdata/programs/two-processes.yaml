version: 1
description: The operations on nodes, virtual memory and what processes share
program: |
  rounds 2
  process producer
  thread make
    stream-create s nonblocking
    malloc shared 4099B expect=success
    event-create ready no-timing interprocess
    physical-create pages 2MiB shareable
    address-reserve range 4MiB
    map view range+2MiB pages
    set-access view
    ipc-export memory shared
    ipc-export-event event ready
    physical-export file pages
    fill shared s
    fill view s bytes=4KiB grid=3 block=96 shared=1KiB
    record ready s
    signal exported
    barrier done
    stream-sync s within=10s
    unmap view
    address-free range
    physical-release pages
    free shared
    free null
  thread graphs
    stream-create q nonblocking
    stream-create other nonblocking
    malloc in 4KiB
    malloc out 4KiB
    malloc-pinned host 4KiB
    malloc-pinned copied 4KiB
    graph-create inner
    node-check seen inner in
    graph-create g
    node-child first g inner
    node-malloc made g scratch 4KiB
    node-transform added g scratch in after=made
    node-copy moved g out scratch after=added
    node-free freed g scratch after=moved
    node-empty joined g after=first
    node-edge g freed joined
    node-copy down g host out after=joined
    node-host copy g to=copied from=host after=down
    graph-instantiate x g
    repeat 2
      fill in q
      graph-launch x q
    end
    stream-sync q
    host-check copied
    for k in 1..2
      graph-create g$k
      node-spin slow$k g$k 100us
      node-memset set$k g$k out $k after=slow$k
      node-fill filled$k g$k out after=set$k
    end
    graph-instantiate y g1
    exec-update y g2
    node-disable y filled1
    graph-launch y q
    check out q
    node-enable y filled1
    graph-launch y q
    write-value v q value=2
    wait-value v other value=2
    check out other
    copy-2d in+1B out other 7B 9 to-pitch=13B from-pitch=8B
    check in+14B other bytes=7B
    copy-batch host out other 256B 4 from-pitch=1KiB
    stream-callback other to=copied from=host bytes=1KiB exclusive
    kernel other 10us grid=2x3x4 block=8x4x2
    kernel other 0
    launch recurse other args=in,5
    stream-sync other
    host-check copied+256B bytes=256B
  process consumer
  thread use
    await exported
    ipc-open theirs memory
    ipc-open-event done event
    physical-import imported file
    address-reserve here 2MiB
    map alias here imported
    set-access alias
    wait null done
    check theirs null
    check alias null bytes=4KiB
    malloc-pageable odd 11B
    copy odd theirs+2B bytes=11B
    host-check odd
    device-sync
    ipc-close theirs
    event-destroy done
    barrier done
